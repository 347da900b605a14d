"""Runs generated programs on CPython, on the interpreter and under each layout, and compares what they print.

Run it with CPython 3.14:

    python3 jit/tests/differential.py [--first SEED] [--count N] [--batch N] [--rotate] JITSCOPE

A program that differs is cut down, line by line, and saved in the current folder.
"""

from __future__ import annotations

import argparse
import pathlib
import subprocess
import sys
import tempfile

import generate

LAYOUTS = ["paged", "lazy", "compact", "hot-cold"]
COMPILED = [["--layout", layout, *stress] for layout in LAYOUTS for stress in ([], ["--stress"])]


def run(command: list[str], source: str, seconds: int = 120) -> tuple[int, list[str]]:
    with tempfile.NamedTemporaryFile("w", suffix=".py") as file:
        file.write(source)
        file.flush()
        try:
            result = subprocess.run([*command, file.name], capture_output=True, text=True, timeout=seconds)
        except subprocess.TimeoutExpired:
            return -1, []
    return result.returncode, result.stdout.splitlines()


def on_cpython(source: str, seconds: int = 120) -> tuple[int, list[str]]:
    return run([sys.executable, "-S", "-W", "ignore"], source, seconds)


def differs(command: list[str], source: str) -> bool:
    try:
        compile(source, "program", "exec")
    except SyntaxError:
        return False
    expected = on_cpython(source, 5)
    return expected[0] == 0 and run(command, source, 10) != expected


def cut_down(command: list[str], source: str) -> str:
    """Drops each statement, with what is indented under it, that the difference does not need."""
    lines = source.splitlines()
    for start in reversed(range(len(lines))):
        depth, end = len(lines[start]) - len(lines[start].lstrip()), start + 1
        while end < len(lines) and lines[end].startswith(" " * (depth + 1)):
            end += 1
        if differs(command, "\n".join(lines[:start] + lines[end:])):
            del lines[start:end]
    return "\n".join(lines) + "\n"


def investigate(command: list[str], batch: str, seed: int) -> pathlib.Path:
    """Saves the program that differed, or its whole batch if it differs only there."""
    alone, saved = generate.module(seed, 1), pathlib.Path(f"difference-{seed}.py")
    source = cut_down(command, alone) if differs(command, alone) else batch
    saved.write_text(f"# {' '.join(command[1:])}\n{source}")
    return saved


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=500, help="the number of programs")
    parser.add_argument("--batch", type=int, default=50, help="programs in a process; with few, --stress collects more")
    parser.add_argument("--rotate", action="store_true", help="give each batch one layout, with and without --stress")
    parser.add_argument("--stop-after", type=int, default=3, help="the number of differences at which to stop")
    parser.add_argument("jitscope")
    options = parser.parse_args()

    compared = differences = 0
    for first in range(options.first, options.first + options.count, options.batch):
        source = generate.module(first, options.batch)
        status, expected = on_cpython(source)
        assert status == 0, f"CPython failed on program {first + len(expected)}"
        turn = first // options.batch % len(LAYOUTS) * 2
        for flags in [["--interpret"], *(COMPILED[turn : turn + 2] if options.rotate else COMPILED)]:
            command = [options.jitscope, "run", *flags]
            status, printed = run(command, source)
            if (status, printed) != (0, expected):
                agreed = next(
                    (i for i, pair in enumerate(zip(printed, expected, strict=False)) if pair[0] != pair[1]),
                    len(printed),
                )
                print(
                    f"status {status} with {' '.join(flags)}: {investigate(command, source, first + agreed)}",
                    flush=True,
                )
                differences += 1
                break
        compared += options.batch
        if differences >= options.stop_after:
            break
    print(f"{compared} programs from seed {options.first}: {differences} differences")
    return int(differences > 0)


if __name__ == "__main__":
    sys.exit(main())
