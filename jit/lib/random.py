"""Pseudo-random numbers. After the same seed, each function draws what CPython's does."""

from __future__ import annotations

import math as _math
import time as _time
from array import array as _array

import _native
from _refusal import refuse as _refuse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Random:
    VERSION = 3

    def __init__(self, x: Any = None) -> None:
        self.seed(x)

    def seed(self, a: Any = None, version: int = 2) -> None:
        if a is None:
            a = (_time.time_ns() << 32 | _native.getpid()) << 64 | id(self)
        elif isinstance(a, float):
            a = hash(a) % 2**64
        elif isinstance(a, (str, bytes, bytearray)):
            _native.unsupported("seeding a random generator with text")
        elif not isinstance(a, int):
            raise TypeError("The only supported seed types are:\nNone, int, float, str, bytes, and bytearray.")
        self.__state = _array("I", bytes(2500))
        self.gauss_next: float | None = None
        _native.seed(self.__state, a)

    def __init_subclass__(cls) -> None:
        if "random" in cls.__dict__ and "getrandbits" not in cls.__dict__:
            _native.unsupported("a subclass of Random that has `random` but no `getrandbits`")

    def getstate(self) -> tuple[Any, ...]:
        return self.VERSION, tuple(self.__state), self.gauss_next

    def setstate(self, state: tuple[Any, ...]) -> None:
        _, words, self.gauss_next = state
        if len(words) != len(self.__state):
            raise ValueError("state vector is the wrong size")
        self.__state = _array("I", words)

    def random(self) -> float:
        return _native.random(self.__state)

    def getrandbits(self, k: int, /) -> int:
        return _native.getrandbits(self.__state, k)

    def randbytes(self, n: int) -> bytes:
        return self.getrandbits(n * 8).to_bytes(n, "little")

    def __below(self, limit: int) -> int:
        bits = limit.bit_length()
        while (drawn := self.getrandbits(bits)) >= limit:
            pass
        return drawn

    def randrange(self, start: int, stop: int | None = None, step: int = 1) -> int:
        if stop is None and step != 1:
            raise TypeError("Missing a non-None stop argument")
        if step == 0:
            raise ValueError("zero step for randrange()")
        choices = range(start) if stop is None else range(start, stop, step)
        count = choices.stop - choices.start if step == 1 else -((choices.start - choices.stop) // step)
        if count <= 0:
            shown = f"in randrange({start}, {stop}{'' if step == 1 else f', {step}'})"
            raise ValueError(f"empty range {'for randrange()' if stop is None else shown}")
        return choices.start + step * self.__below(count)

    def randint(self, a: int, b: int) -> int:
        if type(a) is not int or type(b) is not int:
            a, b = range(a).stop, range(b).stop
        if b < a:
            raise ValueError(f"empty range in randint({a}, {b})")
        return a + self.__below(b - a + 1)

    def choice(self, seq: Any) -> Any:
        if not len(seq):
            raise IndexError("Cannot choose from an empty sequence")
        return seq[self.__below(len(seq))]

    def shuffle(self, x: Any) -> None:
        for last in range(len(x) - 1, 0, -1):
            other = self.__below(last + 1)
            x[last], x[other] = x[other], x[last]

    def sample(self, population: Any, k: int, *, counts: Any = None) -> list[Any]:
        if isinstance(population, dict) or not hasattr(population, "__getitem__"):
            raise TypeError("Population must be a sequence.  For dicts or sets, use sorted(d).")
        if counts is not None:
            population = [item for item, count in zip(population, counts, strict=True) for _ in range(count)]
        size = len(population)
        if not 0 <= k <= size:
            raise ValueError("Sample larger than population or is negative")
        # CPython picks its method by whether a list of the population would be smaller than a set of `k` indices.
        if size > 21 + (4 ** _math.ceil(_math.log(k * 3, 4)) if k > 5 else 0):
            indices: dict[int, None] = {}
            while len(indices) < k:
                indices[self.__below(size)] = None
            return [population[index] for index in indices]
        pool, chosen = list(population), []
        for _ in range(k):
            index = self.__below(len(pool))
            chosen.append(pool[index])
            pool[index] = pool[-1]
            pool.pop()
        return chosen

    def choices(self, population: Any, weights: Any = None, *, cum_weights: Any = None, k: int = 1) -> list[Any]:
        from bisect import bisect
        from itertools import accumulate

        size = len(population)
        if weights is None and cum_weights is None:
            return [population[int(self.random() * size)] for _ in range(k)]
        if weights is not None and cum_weights is not None:
            raise TypeError("Cannot specify both weights and cumulative weights")
        totals = cum_weights if weights is None else list(accumulate(weights))
        if len(totals) != size:
            raise ValueError("The number of weights does not match the population")
        if totals[-1] <= 0:
            raise ValueError("Total of weights must be greater than zero")
        if not _math.isfinite(totals[-1]):
            raise ValueError("Total of weights must be finite")
        return [population[bisect(totals, self.random() * totals[-1], 0, size - 1)] for _ in range(k)]

    def uniform(self, a: float, b: float) -> float:
        return a + (b - a) * self.random()

    def expovariate(self, lambd: float = 1.0) -> float:
        return -_math.log(1.0 - self.random()) / lambd

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        """The Box-Muller transform, which gives two values at a time."""
        value, self.gauss_next = self.gauss_next, None
        if value is None:
            angle = self.random() * _math.tau
            radius = _math.sqrt(-2.0 * _math.log(1.0 - self.random()))
            value, self.gauss_next = _math.cos(angle) * radius, _math.sin(angle) * radius
        return mu + value * sigma

    def normalvariate(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        """Kinderman and Monahan's ratio of uniforms."""
        width = 4 * _math.exp(-0.5) / _math.sqrt(2.0)
        while True:
            across, up = self.random() - 0.5, 1.0 - self.random()
            value = width * across / up
            if value * value / 4.0 <= -_math.log(up):
                return mu + value * sigma

    def lognormvariate(self, mu: float, sigma: float) -> float:
        return _math.exp(self.normalvariate(mu, sigma))

    def triangular(self, low: float = 0.0, high: float = 1.0, mode: float | None = None) -> float:
        drawn = self.random()
        if mode is not None and low == high:
            return low
        peak = 0.5 if mode is None else (mode - low) / (high - low)
        if drawn > peak:
            return high + (low - high) * _math.sqrt((1.0 - drawn) * (1.0 - peak))
        return low + (high - low) * _math.sqrt(drawn * peak)


_refuse(Random, "betavariate binomialvariate gammavariate paretovariate vonmisesvariate weibullvariate")
_shared = Random()
seed, getstate, setstate = _shared.seed, _shared.getstate, _shared.setstate
random, getrandbits, randbytes = _shared.random, _shared.getrandbits, _shared.randbytes
randrange, randint, uniform = _shared.randrange, _shared.randint, _shared.uniform
choice, choices, sample, shuffle = _shared.choice, _shared.choices, _shared.sample, _shared.shuffle
expovariate, gauss, triangular = _shared.expovariate, _shared.gauss, _shared.triangular
normalvariate, lognormvariate = _shared.normalvariate, _shared.lognormvariate
