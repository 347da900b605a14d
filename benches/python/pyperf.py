"""A stand-in for pyperf, under which pyperformance's benchmarks run unchanged: `run_benchmark.py LOOPS`.

It runs each benchmark in this process and prints nothing, since whole processes are timed from outside.
"""

from __future__ import annotations

import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

perf_counter = time.perf_counter


class Arguments:
    """Serves as both the parser and its result: every option keeps its default."""

    def add_argument(self, name: str, default: object = None, **_ignored: object) -> None:
        setattr(self, name.lstrip("-").replace("-", "_"), default)


class Runner:
    def __init__(self, **_ignored: object) -> None:
        self.metadata: dict[str, object] = {}
        self.argparser = Arguments()
        self.loops = int(sys.argv[1]) if len(sys.argv) > 1 else 1

    def parse_args(self) -> Arguments:
        return self.argparser

    def bench_func(self, name: str, function: Callable[..., object], *arguments: object) -> None:
        for _ in range(self.loops):
            function(*arguments)

    def bench_time_func(self, name: str, function: Callable[..., object], *arguments: object) -> None:
        function(self.loops, *arguments)
