#!/usr/bin/env python3
"""Holds the tracer to its promises, and prints the Markdown tables of docs/benchmarks.md.

Run scripts/install-runtimes and `cargo build --release` first. With no arguments it runs the quick parts.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peers import ROOT, TOOLS, heading, row

JITSCOPE = str(ROOT / "target/release/jitscope")
WORKLOADS = ROOT / "benches/tracing"
MODULES = TOOLS / "typescript/node_modules"
CPYTHON = str(TOOLS / "cpython/bin/python3")
DOTNET = TOOLS / "dotnet/lib/dotnet"
TSC = ["node", str(MODULES / "typescript/lib/tsc.js"), "-p", str(TOOLS / "typescript/rxjs.json")]

ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "PERL_HASH_SEED": "0",
    "PYTHONPATH": str(TOOLS / "wasmtime"),
    "LUA_PATH": ";".join(f"{folder}/?.lua" for folder in TOOLS.glob("luajit/usr/share/luajit*")),
    "PATH": f"{os.environ['PATH']}:{TOOLS / 'erlang/bin'}",
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
}

# Valgrind shows a program another processor, and counts each repeat of a string instruction. This makes the C
# library choose the same routines on both, and none with such instructions.
SAME_LIBC = ":".join(
    [
        "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-AVX512CD,-ERMS,-FSRM,-XSAVEC",
        "glibc.cpu.x86_rep_movsb_threshold=0x10000000",
        "glibc.cpu.x86_rep_stosb_threshold=0x10000000",
    ]
)

# Valgrind merges two conditional branches to one place, and then counts the second though the first was taken.
NO_CHASING = "--vex-guest-chase=no"


def library(python: str, modules: int) -> list[str]:
    return [python, str(WORKLOADS / "library.py"), str(modules)]


def transpile(rounds: int, *flags: str) -> list[str]:
    return ["node", *flags, str(WORKLOADS / "transpile.js"), str(MODULES), str(rounds)]


def runtimes() -> dict[str, list[str]]:
    sources = TOOLS / "javac/java.xml"
    javac = f"javac -nowarn --patch-module java.xml={sources} -d classes {sources}/com/sun/org/apache/bcel/*/*/*.java"
    framework = next(DOTNET.glob("shared/Microsoft.NETCore.App/*"))
    references = " ".join(f"-r:{file}" for file in DOTNET.glob("packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll"))
    csc = f"{next(DOTNET.glob('sdk/*/Roslyn/bincore/csc.dll'))} -nologo -deterministic -out:words.dll {references}"
    config = json.dumps({"runtimeOptions": {"framework": {"name": framework.parent.name, "version": framework.name}}})
    roslyn = f"{DOTNET}/dotnet {csc} {WORKLOADS}/Words.cs && echo '{config}' >words.runtimeconfig.json"
    php_jit = ["-dopcache.enable_cli=1", "-dopcache.jit=tracing", "-dopcache.jit_buffer_size=64M"]
    return {
        "Node": transpile(3),
        "HotSpot": ["sh", "-c", f"{javac} && find classes -type f | sort | xargs cat | cksum"],
        "YJIT": [str(TOOLS / "ruby/bin/ruby"), "--yjit", str(WORKLOADS / "parse.rb")],
        "PyPy": library(str(TOOLS / "pypy/bin/pypy3"), 20),
        "LuaJIT": [str(TOOLS / "luajit/bin/luajit"), str(WORKLOADS / "disassemble.lua")],
        "CPython": library(CPYTHON, 60),
        "wasmtime": [CPYTHON, str(WORKLOADS / "sieve.py")],
        "Erlang": [str(TOOLS / "erlang/bin/escript"), str(WORKLOADS / "compile.escript")],
        "PHP": [str(TOOLS / "php/bin/php"), *php_jit, str(WORKLOADS / "words.php")],
        ".NET": ["sh", "-c", f"{roslyn} && cksum words.dll && {DOTNET}/dotnet words.dll"],
    }


@dataclass
class Run:
    seconds: float
    result: tuple[int, bytes]
    errors: str


def run(command: list[str]) -> Run:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, check=False)
    return Run(time.perf_counter() - start, (done.returncode, done.stdout), done.stderr.decode(errors="replace"))


def record(command: list[str], *flags: str) -> Run:
    return run([JITSCOPE, "record", *flags, "--", *command])


def frontend() -> Any:
    """The frontend figures of the latest recording."""
    report = json.loads(run([JITSCOPE, "report", "--json"]).result[1])
    for warning in report["warnings"]:
        if "traced" in warning:
            print(f"warning: {warning}", file=sys.stderr)
    return report["frontend"]


def cachegrind(command: list[str], *flags: str) -> Run:
    return run(["valgrind", "--tool=cachegrind", "--cache-sim=yes", f"--I1={l1i()}", *flags, *command])


def l1i() -> str:
    caches = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*")
    cache = next(cache for cache in caches if (cache / "type").read_text().strip() == "Instruction")
    kilobytes = int((cache / "size").read_text().strip().removesuffix("K"))
    return f"{kilobytes * 1024},{int((cache / 'ways_of_associativity').read_text())},64"


def bench_runtimes(only: list[str]) -> bool:
    heading("Runtime", "Native", "Bursts", "Exact", "Instructions", "Output")
    passed = True
    for name, command in runtimes().items():
        if only and name not in only:
            continue
        native, bursts = run(command), record(command)
        traced = frontend() is not None
        exact = record(command, "--exact")
        same = native.result[0] == 0 and native.result == bursts.result == exact.result and traced
        times = [f"{each.seconds:.1f} s" for each in (native, bursts, exact)]
        row(name, *times, f"{frontend()['instructions'] / 1e9:.1f} G", "same" if same else "DIFFERENT")
        passed &= same
    return passed


def bench_counts(only: list[str]) -> bool:
    os.environ["GLIBC_TUNABLES"] = SAME_LIBC
    programs = {
        "CPython": library(CPYTHON, 20),
        "Perl": ["perl", "-MPod::Text", "-e", "Pod::Text->new->parse_from_file($_) for (sort values %INC)"],
        "LuaJIT": [str(TOOLS / "luajit/bin/luajit"), "-joff", str(WORKLOADS / "disassemble.lua")],
    }
    heading("Program", "Instructions", "Against cachegrind", "L1i misses", "Against cachegrind")
    passed = True
    for name, command in programs.items():
        if only and name not in only:
            continue
        record(command, "--exact", "--no-runtime-flags")
        ours, theirs, cells = frontend(), cachegrind(command, NO_CHASING).errors, []
        for key, label, limit in (("instructions", "I +refs", 0.005), ("l1i_misses", "I1 +misses", 0.02)):
            difference = ours[key] / int(re.findall(rf"{label}: +([\d,]+)", theirs)[0].replace(",", "")) - 1
            cells += [f"{ours[key]:,}", f"{difference:+.2%}"]
            passed &= abs(difference) <= limit
        row(name, *cells)
    del os.environ["GLIBC_TUNABLES"]
    return passed


def against_cachegrind(name: str, command: list[str]) -> bool:
    heading("Program", "Native", "`--exact`", "Cachegrind", "Times as fast")
    native, exact, peer = run(command), record(command, "--exact"), cachegrind(command)
    row(name, *(f"{each.seconds:.1f} s" for each in (native, exact, peer)), f"{peer.seconds / exact.seconds:.1f}")
    return native.result == exact.result and peer.seconds >= 5 * exact.seconds


def bench_bursts(only: list[str]) -> bool:
    """Misses are compared on a shorter run, with no runtime flags, since those differ between the modes."""
    programs = {
        "CPython": (library(CPYTHON, 4000), library(CPYTHON, 800)),
        "Node": (transpile(700), transpile(250)),
        "Node, one thread": (transpile(300, "--single-threaded"), transpile(250, "--single-threaded")),
    }
    heading("Program", "Native", "With bursts", "L1i misses per 1,000, bursts", "exact", "iTLB, bursts", "exact")
    passed = True
    for name, (long, short) in programs.items():
        if only and name not in only:
            continue
        native, bursts = run(long), record(long)
        record(short, "--no-runtime-flags")
        sampled = frontend()
        record(short, "--exact", "--no-runtime-flags")
        exact, cells = frontend(), []
        for key in ("l1i_misses", "itlb_misses"):
            rates = [1000 * figures[key] / figures["instructions"] for figures in (sampled, exact)]
            cells += [f"{rate:.2f}" for rate in rates]
            passed &= abs(rates[0] / rates[1] - 1) <= 0.1
        row(name, f"{native.seconds:.1f} s", f"{bursts.seconds / native.seconds:.2f} times", *cells)
        passed &= native.result == bursts.result and bursts.seconds <= 1.5 * native.seconds
    return passed


def tracer_of(pid: int) -> int:
    """The process that is attached to some thread of `pid`, or 0."""
    for task in Path(f"/proc/{pid}/task").iterdir():
        try:
            if tracer := int(re.findall(r"TracerPid:\s+(\d+)", (task / "status").read_text())[0]):
                return tracer
        except OSError:
            pass  # The thread has ended.
    return 0


def survives_kill(program: str, flags: list[str], victim: str) -> bool:
    """Kills the recorder or its guardian while a thread is attached. A shell reports the target's status.

    Without a guardian a fault shows the tracer's address until the thread is out of its lane, so that target has none.
    """
    script = f"{program} {'calm' if victim == 'trace-guardian' else ''}; echo $?"
    recorder = subprocess.Popen(
        [JITSCOPE, "record", *flags, "--", "sh", "-c", script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    assert recorder.stdin and recorder.stdout
    target = int(recorder.stdout.readline())
    time.sleep(random.uniform(0, 0.08))
    while not (guardian := tracer_of(target)):
        pass
    os.kill(recorder.pid if victim == "jitscope" else guardian, signal.SIGKILL)
    time.sleep(0.02)
    recorder.stdin.close()
    verdict = recorder.stdout.read()
    recorder.wait()
    return verdict == b"correct\n0\n"


def bench_kills(_: list[str]) -> bool:
    source = ROOT / "analysis/tracer/tests/programs/victim.c"
    subprocess.run(["cc", "-O1", "-pthread", "-o", "victim", str(source)], check=True)
    heading("SIGKILL to", "Kills", "Correct targets")
    passed = True
    for victim in ("jitscope", "trace-guardian"):
        correct = sum(survives_kill("./victim", ["--exact"] * (kill % 2), victim) for kill in range(200))
        row(f"`{victim}`", 200, correct)
        passed &= correct == 200
    return passed


def peak_memory(recorder: subprocess.Popen[bytes]) -> float:
    """In MB. While the guardian lives this is its peak plus the recorder's, and afterwards the recorder's alone."""
    most = 0
    while recorder.poll() is None:
        try:
            children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split()
            statuses = [Path(f"/proc/{pid}/status").read_text() for pid in (*children, recorder.pid)]
            ours = "".join(status for status in statuses if status.split()[1] in ("jitscope", "trace-guardian"))
            most = max(most, sum(map(int, re.findall(r"VmHWM:\s+(\d+)", ours))))
        except OSError:
            pass  # One of them has just ended.
        time.sleep(0.02)
    return most * 1024 / 1e6


def bench_long(only: list[str]) -> bool:
    programs = {
        "Node": transpile(1_000_000),
        "HotSpot": ["java", str(WORKLOADS / "Compile.java"), str(TOOLS / "javac/java.xml")],
    }
    heading("Ten minutes of", "Recording", "Memory")
    passed = True
    for name, command in programs.items():
        if only and name not in only:
            continue
        recorder = subprocess.Popen([JITSCOPE, "record", "--", "timeout", "600", *command], stderr=subprocess.DEVNULL)
        memory = peak_memory(recorder)
        size = Path("jitscope.data").stat().st_size / 1e6
        row(name, f"{size:.0f} MB", f"{memory:.0f} MB")
        passed &= size < 200 and memory < 500
    return passed


PARTS: dict[str, Callable[[list[str]], bool]] = {
    "counts": bench_counts,
    "cpython": lambda _: against_cachegrind("CPython", library(CPYTHON, 120)),
    "kills": bench_kills,
    "runtimes": bench_runtimes,
    "node": lambda _: against_cachegrind("Node", TSC),
    "bursts": bench_bursts,
    "long": bench_long,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["counts", "cpython", "kills"], help=", ".join(PARTS))
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME", help="only these rows")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part called {', '.join(sorted(unknown))}")
    os.environ.update(ENVIRONMENT)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        record(["true"])  # Calibrates, the first time.
        failed = [part for part in options.parts if not PARTS[part](options.only)]
    if failed:
        print(f"\nmissed a floor: {', '.join(failed)}", file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
