from sweep import changing, methods, sweep

STRS = ["", "a", " a  b\tc\n", "aXbXXc", "héllo wörld é", "ÉCOLE Straße ΟΔΟΣ", "They're 1st", "123", "٣²", "a\r\nb\rc\x0cd\u2028", "-42", "_é1"]
BYTES = [b"", b" a \x1c b\n", b"aXbXXc", b"\xe9T\xc3\xa9 x", bytearray(b"a\r\nXb"), b"12"]
PARTS = ["", "X", "XX", "é", " ", "a ", b"", b"X", b"\xe9", 88, None]

plain = "lower upper swapcase title capitalize isalpha isalnum isdigit isspace isascii islower isupper istitle split rsplit"
sweep(methods(plain + " splitlines strip lstrip rstrip expandtabs"), STRS + BYTES)
sweep(methods("casefold isdecimal isnumeric isprintable isidentifier encode"), STRS)
names = "find rfind index count startswith endswith split rsplit partition rpartition strip rstrip removeprefix removesuffix __contains__"
sweep(methods(names), STRS + BYTES, PARTS)
sweep(methods("find rfind count startswith endswith"), ["aXbXXc", "éXéXé"], ["", "X", ("é", "c")], [None, 1, -3, 6, 7], [None, 0, 4, -1])
sweep(methods("split rsplit"), STRS + BYTES, [None, "X", b"X"], [0, 1])
sweep(methods("replace"), STRS[:5] + BYTES[2:5], ["", "X", "é", b"X", b""], ["", "éé", b"-"], [-1, 0, 2])
sweep(methods("center ljust rjust zfill expandtabs splitlines"), STRS + BYTES, [-1, 0, 4, 13])
sweep(methods("center"), ["é", "ab", b"a"], [4, 5], ["é", "ab", b"*"])
sweep(methods("join"), ["", "é-", b",", bytearray(b"")], [[], ["é"], "abc", ("a", "", "b"), [b"a", bytearray(b"b")], ["a", 1], 5])
sweep({"compare": lambda a, b: (a == b, a < b), "+": lambda a, b: a + b}, STRS[:5] + BYTES, STRS[:5] + BYTES)
sweep(methods("encode"), ["a", "é", "€€a"], ["utf-8", "ASCII", "latin_1", "utf-8-sig"], ["strict", "ignore", "replace"])
sweep(methods("decode"), [b"a", b"\xc3\xa9", b"\xffa\xe2\x82", b"\xef\xbb\xbfa"], ["utf-8", "ascii", "latin-1", "utf-8-sig"], ["strict", "ignore", "replace"])
sweep({"bytes": bytes, "bytearray": bytearray}, [3, -1, "a", [1, 2], [256], b"a", range(3), 1.5, None])
sweep({"fromhex": bytes.fromhex}, ["", "0aFF", " 0a ff ", "0", "0 a", "zz"])
sweep(changing(methods("append extend remove pop"), bytearray), [b"", b"abc"], [98, -1, 256, b"xy", [1], "a"])
print(b"abcde".hex(), b"abcde".hex(":", 2), b"abcde".hex("-", -2), b"abc".translate(bytes.maketrans(b"a", b"z"), b"c"))
print("héllo".translate(str.maketrans("hé", "H€", "o")), "ab".translate({97: "xyz", 98: None}), list(reversed("aé")))

wide = "".join(chr(0x3B1 + index % 20) + "ab€"[index % 3] for index in range(150))
print(all(wide[index] == letter for index, letter in enumerate(wide)), wide[100:110], wide[-40:-36], wide[::-37])

# Strings that share storage must not see each other's endings.
grown, snapshots = "", []
for index in range(400):
    grown += "é" if index == 300 else str(index)
    if index % 50 == 0:
        snapshots += [grown, grown + "x", grown + "y"]
print([(len(text), text[-3:]) for text in snapshots], {grown: 1}["".join(grown)])
print("banana é bandana".translate({97: None, 98: "é", 110: 78, 233: "e", 100: "dd"}), "ΟΔΟΣ ΟΔΟΣ.ΣΑΣ".title(), "1Σ σΑΣ'".swapcase())
rows = ["äb語🦀" * 30 + str(row) for row in range(5000)]
print(sum(ord(row[column]) * column for column in (33, 47, 48, 86) for row in rows), rows[7][40:90:7], rows[9][50:61])
print(len((b"a" * 300_000 + b"\xe9").decode("latin-1")), len((b"a" * 300_000 + b"\xe9").decode("ascii", "ignore")))
letters = [chr(code) for code in (*range(0x295), *range(0x296, 0x2200), *range(0xA600, 0xAC00), *range(0xFB00, 0xFB20))]
sweep(methods("lower upper title casefold swapcase"), ["".join(letters), " ".join(letters)])
sweep(methods("lower title"), [f"{a}Σ{b}" for a in ("", "Α", "Α'", "1", "ʰ", "Α\u0301") for b in ("", "α", ".α", " α", "’")])
sweep(methods("find rfind count"), ["ааааааааааааб" * 3, "жя" * 20 + "жю"], ["аб", "б", "жю", "яж", "ба", "юж"], [0, 13, 38])
for attempt in (lambda: b"a\xe2\x82".decode(), lambda: b"\xff".decode("ascii"), lambda: "aéé".encode("ascii"), lambda: "€".encode("latin-1")):
    try:
        attempt()
    except UnicodeError as error:
        print(error, error.encoding, error.object, error.start, error.end, error.reason)

# A buffer that is consumed from its front keeps its storage, small or large, through collections.
buffers, checksum = [bytearray(b"abc") * size for size in (0, 1, 40, 4000)], 0
for step in range(3000):
    for buffer in buffers:
        del buffer[: step % 9]
        buffer += bytes(range(step % 7))
        checksum += buffer.pop(0) + sum(buffer[-3:]) if step % 5 == 0 and buffer else len([step] * 99)
print(checksum, [(len(buffer), buffer[:9]) for buffer in buffers])
