import os

folder = os.path.join(os.environ.get("TMPDIR", "/tmp"), f"jitscope-files-{os.getpid()}")
os.makedirs(folder)
path = os.path.join(folder, "é.txt")

with open(path, "w", encoding="utf-8") as file:
    print(file.write("héllo\r\nwörld\r"), file.writelines(["a\n", "b"]), file.mode, file.readable())
print(file.closed, os.path.getsize(path), os.listdir(folder), os.path.isfile(path), os.path.isdir(path))
for options in ({}, {"newline": ""}, {"newline": "\n"}, {"encoding": "latin-1"}):
    with open(path, **{"encoding": "utf-8"} | options) as file:
        print(list(file), file.seek(0), ascii([file.read(2), file.readline(2), file.read(3), file.readline(), file.read()]))
with open(path, "r+b") as file:
    print(file.read(3), file.write(b"LL"), file.tell(), file.readline(), file.seek(-3, 2), file.readlines())

# A file that is never closed is complete when it is next opened, and its descriptor comes back.
for index in range(1500):
    open(path, "a").write("x")
print(open(path).read().count("x"))

for attempt in (lambda: file.read(), lambda: open(path).write(""), lambda: open(path, "x"), lambda: open(folder), lambda: open(path, "rw")):
    try:
        attempt()
    except (OSError, ValueError) as error:
        print(type(error).__name__)
with open(path, "w", encoding="utf-8") as file:
    print(file.write("é"), file.reconfigure(encoding="ascii", errors="replace"), file.write("é"))
print(open(path, "rb").read(), open(0).name)
os.remove(path)
os.rmdir(folder)
try:
    open("no such file")
except FileNotFoundError as error:
    print(error, error.errno, error.filename)
