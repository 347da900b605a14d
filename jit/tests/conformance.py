"""Runs MicroPython's tests on the JIT and compares what they print with CPython.

Run it with CPython 3.14, after scripts/install-conformance:

    python3 jit/tests/conformance.py [--show] [--only WORD] JITSCOPE [FLAGS OF `jitscope run`...]

A test may pass or be refused as unsupported. It fails the run by crashing or by giving another answer, unless it is
listed in conformance-differences.txt, which says what Python leaves to the implementation.
"""

from __future__ import annotations

import argparse
import collections
import difflib
import os
import pathlib
import subprocess
import sys

CACHE = pathlib.Path(os.environ.get("XDG_CACHE_HOME", pathlib.Path.home() / ".cache"))
SUITE = pathlib.Path(os.environ.get("JITSCOPE_TOOLS", CACHE / "jitscope-tools")) / "conformance"
DIFFERENCES = pathlib.Path(__file__).with_name("conformance-differences.txt")
CORE_FLOOR = 0.9


def run(command: list[str], test: pathlib.Path) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            [*command, test.name], cwd=test.parent, capture_output=True, text=True, errors="replace", timeout=60
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, -1, "", "timed out")


def expected_output(test: pathlib.Path) -> str | None:
    """What CPython prints, kept from one run to the next; `None` if the test is not for CPython."""
    kept = test.with_suffix(".cpython")
    if not kept.exists():
        result = run([sys.executable, "-B"], test)
        kept.write_text(result.stdout if result.returncode == 0 else "SKIP\n")
    output = kept.read_text()
    return None if output.endswith("SKIP\n") else output


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--show", action="store_true", help="show each difference and refusal")
    parser.add_argument("--only", default="", help="run the tests whose names contain this")
    parser.add_argument("jitscope", type=os.path.abspath)
    parser.add_argument("flags", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    excused = {line.split(":")[0] for line in DIFFERENCES.read_text().splitlines()}
    core = set((SUITE / "core.txt").read_text().split()) if (SUITE / "core.txt").exists() else set()

    verdicts: dict[str, str] = {}
    for test in sorted(SUITE.glob("*/*.py")):
        name = str(test.relative_to(SUITE))
        if options.only not in name or (expected := expected_output(test)) is None:
            continue
        result = run([options.jitscope, "run", *options.flags], test)
        last_words = result.stderr.splitlines()[-1:]
        if result.returncode == 0 and result.stdout == expected:
            verdicts[name] = "passed"
            continue
        if result.returncode not in (0, 1):
            verdicts[name] = "crashed"
        elif "".join(last_words).startswith("Unsupported:") and expected.startswith(result.stdout):
            verdicts[name] = "refused"
        else:
            verdicts[name] = "excused" if name in excused else "differed"
        if options.show or verdicts[name] in ("crashed", "differed"):
            print(verdicts[name], name, "(core)" * (name in core), *last_words)
        if options.show and verdicts[name] == "differed":
            lines = difflib.unified_diff(expected.splitlines(), result.stdout.splitlines(), n=0, lineterm="")
            print(*[f"    {line[:150]}" for line in list(lines)[2:9]], sep="\n")

    counts = collections.Counter(verdicts.values())
    print(f"{len(verdicts)} programs:", ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
    in_core = [verdict == "passed" for name, verdict in verdicts.items() if name in core]
    if in_core:
        print(f"core: {sum(in_core)} of {len(in_core)} passed ({sum(in_core) / len(in_core):.1%})")
    return int(not verdicts or counts["crashed"] + counts["differed"] > 0 or sum(in_core) < CORE_FLOOR * len(in_core))


if __name__ == "__main__":
    sys.exit(main())
