#!/usr/bin/env python3
"""Times the JIT beside PyPy, CPython and gcc, and prints the Markdown tables of docs/benchmarks.md.

Every figure is a whole process: user plus system CPU time, the least of the runs, with the peers interleaved.
Run scripts/install-python-peers and `cargo build --release` first.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
DRIVERS = ROOT / "benches" / "python"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS = Path(os.environ.get("JITSCOPE_TOOLS") or CACHE / "jitscope-tools")
PROGRAMS = TOOLS / "python-programs"
PEERS = {"PyPy": [str(TOOLS / "pypy/bin/pypy3")], "CPython": [str(TOOLS / "cpython/bin/python3")]}

# The loops at which PyPy takes about a second on a Zen 3; for armulator, about five.
SETS = {
    "set1": {
        "richards": 460,
        "richards_super": 420,
        "deltablue": 510,
        "nbody": 85,
        "spectral_norm": 200,
        "fannkuch": 17,
        "nqueens": 38,
        "float": 55,
        "raytrace": 51,
        "barnes_hut": 6,
    },
    "set2": {
        "chaos": 140,
        "go": 5,
        "hexiom": 250,
        "scimark": 66,
        "meteor_contest": 12,
        "pidigits": 7,
        "crypto_pyaes": 110,
        "generators": 16,
    },
    "large": {"armulator": 100, "py65": 100},
    "kinds": {"strings": 60, "dicts": 100, "exceptions": 100, "sorting": 80, "recursion": 100},
}
LOOPS = {name: loops for members in SETS.values() for name, loops in members.items()}
EXTRAS = ["fib", "startup", "long", "garbage", "compiler"]

# Ten lines.
FUNCTION = """
def function_{n}(items, scale={n}):
    result = {{"name": "function_{n}", "sum": 0}}
    for item in items:
        if item % 3 == {n} % 3:
            result["sum"] += item * scale
    return result

for turn in range(3):
    total += function_{n}(range(turn + 4))["sum"]
"""

# Each turn keeps, for a moment, a list with 800 bytes of items, a str of 200 and some small objects.
GARBAGE = """
recent = [None] * 64
for turn in range(10_000_000):
    recent[turn & 63] = ([turn] * 100, "ab" * (100 + (turn & 1)), {"turn": turn})
"""


class RunFailed(Exception):
    """A process did not exit with status 0."""


@dataclass(frozen=True)
class Usage:
    seconds: float
    wall_seconds: float
    megabytes: float
    output: bytes


def measure(command: list[str]) -> Usage:
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(DRIVERS), str(PROGRAMS)])}
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        printed = output.read()
    if process.returncode != 0:
        last_line = printed.decode(errors="replace").strip().rpartition("\n")[2]
        raise RunFailed(f"{Path(command[0]).name} ended with status {process.returncode}: {last_line}")
    return Usage(usage.ru_utime + usage.ru_stime, wall_seconds, usage.ru_maxrss / 1024, printed)


def side_by_side(commands: dict[str, list[str]], runs: int) -> dict[str, Usage]:
    """The fastest run of each command. All must print the same."""
    rounds = [{name: measure(command) for name, command in commands.items()} for _ in range(runs)]
    if len({usage.output for usages in rounds for usage in usages.values()}) > 1:
        raise RunFailed("the outputs differ")
    return {name: min((usages[name] for usages in rounds), key=lambda usage: usage.seconds) for name in commands}


def loops_of(name: str, scale: float) -> int:
    return max(1, round(LOOPS[name] * scale))


def program(name: str, scale: float) -> list[str]:
    """A benchmark's file and arguments."""
    loops = str(loops_of(name, scale))
    if name in SETS["kinds"]:
        return [str(DRIVERS / "kinds.py"), name, loops]
    if name == "armulator":
        return [str(DRIVERS / "arm_replay.py"), loops, str(PROGRAMS / "arm-instructions.json")]
    if name == "py65":
        return [str(DRIVERS / "py65_sort.py"), loops]
    return [str(PROGRAMS / f"pyperformance/data-files/benchmarks/bm_{name}/run_benchmark.py"), loops]


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row("---", *["---:"] * (len(cells) - 1))


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.jit: list[str] = [options.jitscope, "run", *options.flags.split()]
        self.scale: float = options.scale
        self.runs: int = options.runs
        self.with_cpython: bool = options.cpython
        self.failed = False

    def fail(self, name: str, error: RunFailed) -> None:
        self.failed = True
        row(name, f"failed: {error}")

    def speed(self, names: list[str]) -> None:
        heading("Benchmark", "Loops", "jitscope s", "PyPy s", "CPython s", "× PyPy", "× CPython", "MB", "PyPy MB")
        times: dict[str, dict[str, float]] = {}
        for name in names:
            arguments = program(name, self.scale)
            needs_cpython = self.with_cpython or name == "armulator" or name in SETS["kinds"]
            peers = [peer for peer in PEERS if peer == "PyPy" or needs_cpython]
            commands = {"jitscope": self.jit + arguments} | {peer: PEERS[peer] + arguments for peer in peers}
            try:
                usages = side_by_side(commands, self.runs)
            except RunFailed as error:
                self.fail(name, error)
                continue
            seconds = times[name] = {runtime: usage.seconds for runtime, usage in usages.items()}
            columns = [f"{seconds[runtime]:.2f}" if runtime in seconds else "" for runtime in ["jitscope", *PEERS]]
            memory = [f"{usages[runtime].megabytes:.0f}" for runtime in ["jitscope", "PyPy"]]
            row(name, loops_of(name, self.scale), *columns, *speedups([seconds]), *memory)
        groups = {"set 1": [*SETS["set1"]], "set 2": [*SETS["set2"]], "sets 1 and 2": [*SETS["set1"], *SETS["set2"]]}
        for label, members in groups.items():
            if all(name in times for name in members):
                row(f"**Geometric mean, {label}**", "", "", "", "", *speedups(times[name] for name in members), "", "")

    def fib(self, scratch: Path) -> None:
        heading("`fib(40)`", "Seconds", "Time against gcc")
        subprocess.run(["gcc", "-O1", "-o", scratch / "fib", DRIVERS / "fib.c"], check=True)
        python = [str(DRIVERS / "fib.py"), "40"]
        commands = {"gcc -O1": [str(scratch / "fib"), "40"], "jitscope": self.jit + python}
        usages = side_by_side(commands | {"PyPy": PEERS["PyPy"] + python}, max(self.runs, 3))
        for name, usage in usages.items():
            row(name, f"{usage.seconds:.3f}", f"{usage.seconds / usages['gcc -O1'].seconds:.2f}")

    def startup(self, scratch: Path) -> None:
        heading("Empty program", "Wall ms")
        empty = scratch / "empty.py"
        empty.touch()
        for name, command in ({"jitscope": self.jit} | PEERS).items():
            row(name, f"{min(measure([*command, str(empty)]).wall_seconds for _ in range(20)) * 1e3:.1f}")

    def long(self, scratch: Path) -> None:
        """Many functions that each run a few times, so that reading the source is most of the work."""
        heading("Lines of source", "jitscope s", "PyPy s", "CPython s", "MB", "PyPy MB", "CPython MB")
        for lines in (10_000, 100_000):
            path = scratch / "long.py"
            path.write_text(
                "total = 0\n" + "".join(FUNCTION.format(n=n) for n in range(lines // 10)) + "print(total)\n"
            )
            runtimes = {"jitscope": self.jit} | PEERS
            usages = side_by_side(
                {name: [*command, str(path)] for name, command in runtimes.items()}, self.runs
            ).values()
            row(f"{lines:,}", *(f"{usage.seconds:.2f}" for usage in usages), *(f"{it.megabytes:.0f}" for it in usages))

    def garbage(self, scratch: Path) -> None:
        heading("Short-lived objects", "Seconds", "Peak MB")
        path = scratch / "garbage.py"
        path.write_text(GARBAGE)
        usage = measure([*self.jit, str(path)])
        row("Over 10 GB", f"{usage.seconds:.1f}", f"{usage.megabytes:.0f}")

    def compiler(self, names: list[str], scratch: Path) -> None:
        heading(
            "Benchmark", "Million type tests", "Unversioned", "Removed", "Code KB", "Metadata KB", "Metadata ÷ code"
        )
        counts = []
        for name in names:
            try:
                stats = self.stats(name, scratch)
                tests, unversioned = (
                    self.stats(name, scratch, "--count-type-tests", *flags)["type_tests_executed"]
                    for flags in [[], ["--max-versions=0"]]
                )
            except RunFailed as error:
                self.fail(name, error)
                continue
            code, metadata = stats["hot_bytes"] + stats["cold_bytes"], stats["metadata_bytes"]
            if not (unversioned and code):
                self.fail(name, RunFailed("nothing was compiled"))
                continue
            counts.append((tests, unversioned, code, metadata))
            count_row(name, *counts[-1])
        if counts:
            count_row("**All**", *map(sum, zip(*counts)))
            removed = statistics.mean(1 - tests / unversioned for tests, unversioned, _, _ in counts)
            ratio = statistics.mean(metadata / code for _, _, code, metadata in counts)
            row("**Mean of the rows**", "", "", f"{removed:.1%}", "", "", f"{ratio:.2f}")

    def stats(self, name: str, scratch: Path, *flags: str) -> Any:
        path = scratch / "stats.json"
        measure([*self.jit, *flags, "--stats", str(path), *program(name, self.scale)])
        return json.loads(path.read_text())


def count_row(name: str, tests: int, unversioned: int, code: int, metadata: int) -> None:
    millions = [f"{count / 1e6:.1f}" for count in (tests, unversioned)]
    kilobytes = [f"{size / 1024:.0f}" for size in (code, metadata)]
    row(name, *millions, f"{1 - tests / unversioned:.1%}", *kilobytes, f"{metadata / code:.2f}")


def speedups(times: Iterable[dict[str, float]]) -> list[str]:
    """For each peer that ran all of these benchmarks, the geometric mean of its time over ours."""
    times = list(times)
    return [
        f"{statistics.geometric_mean(seconds[peer] / seconds['jitscope'] for seconds in times):.2f}"
        if all(peer in seconds for seconds in times)
        else ""
        for peer in PEERS
    ]


def parse_options() -> argparse.Namespace:
    choices = [*SETS, *EXTRAS, *LOOPS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", nargs="*", help=f"any of {', '.join(choices)}; by default everything")
    parser.add_argument("--jitscope", default=str(ROOT / "target/release/jitscope"), help="the executable")
    parser.add_argument("--flags", default="", help="options for `jitscope run`, as in --flags='--layout lazy'")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every loop count")
    parser.add_argument("--runs", type=int, default=1, help="runs of each process")
    parser.add_argument("--cpython", action="store_true", help="time CPython on everything, which takes minutes")
    options = parser.parse_args()
    for word in options.what:
        if word not in choices:
            parser.error(f"{word} is none of {', '.join(choices)}")
    if not Path(options.jitscope).exists():
        parser.error(f"{options.jitscope} is missing; run `cargo build --release`")
    if not PROGRAMS.exists():
        parser.error(f"{PROGRAMS} is missing; run scripts/install-python-peers")
    return options


def main() -> int:
    options = parse_options()
    what = options.what or [*SETS, *EXTRAS]
    names = [name for word in what if word not in EXTRAS for name in SETS.get(word, [word])]
    bench = Bench(options)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        try:
            if names:
                bench.speed(names)
            if "fib" in what:
                bench.fib(scratch)
            if "startup" in what:
                bench.startup(scratch)
            if "long" in what:
                bench.long(scratch)
            if "garbage" in what:
                bench.garbage(scratch)
            if "compiler" in what:
                bench.compiler([name for name in names or LOOPS if name not in SETS["kinds"]], scratch)
        except RunFailed as error:
            sys.exit(f"peers.py: {error}")
    return int(bench.failed)


if __name__ == "__main__":
    sys.exit(main())
