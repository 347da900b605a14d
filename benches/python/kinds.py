"""Everyday kinds of work that the standard benchmarks leave out: `kinds.py KIND LOOPS`."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable

WORDS = [f"{'abcdefghijklmnopqrstuvwxyz'[n % 26] * (1 + n % 5)}{n * 7919 % 1000}" for n in range(5000)]


def strings() -> int:
    rows = [",".join([word, word.upper(), f"{len(word) / 7:.2f}", str(number)]) for number, word in enumerate(WORDS)]
    total = 0
    for row in "\n".join(rows).splitlines():
        name, loud, share, number = row.split(",")
        label = "%s-%04d" % (name.strip("0123456789").title(), int(number))
        total += len(label.replace("-", " / ").center(30)) + loud.find("7") + round(float(share))
        total += sum(ord(character) for character in reversed(name) if character.isalpha())
    return total


def dicts() -> int:
    groups: dict[str, dict[int, int]] = {}
    for number, word in enumerate(WORDS * 4):
        group = groups.setdefault(word[:2], {})
        group[number % 97] = group.get(number % 97, 0) + len(word)
    flat = {(name, key): count for name, group in groups.items() for key, count in group.items()}
    merged = {**flat, **dict.fromkeys(list(flat)[::3], 1)}
    return sum(merged.pop(key) for key in flat if key[1] % 2) + len(merged)


class Invalid(ValueError):
    """A field that cannot be read."""


def parse(field: str) -> int:
    try:
        return int(field[1:])
    except ValueError as error:
        raise Invalid(field) from error


def exceptions() -> int:
    total, known = 0, dict.fromkeys(range(0, 1000, 2), 1)
    for word in WORDS:
        try:
            total += known[parse(word)]
        except Invalid as error:
            total += len(error.args[0])
        except KeyError:
            total -= 1
        finally:
            total += 1
    return total


def sorting() -> int:
    generator = random.Random(1)
    records = [(generator.randrange(100), word, generator.random()) for word in WORDS]
    by_score = sorted(records, key=lambda record: -record[2])
    records.sort()
    return by_score[10][0] + records[-10][0] + len(sorted(WORDS, key=str.lower, reverse=True)[0])


def recursion() -> int:
    def build(length: int) -> tuple[int, object] | None:
        return (length, build(length - 1)) if length else None

    def total(node: object) -> int:
        return node[0] + total(node[1]) if isinstance(node, tuple) else 0

    return sum(total(build(depth)) for depth in range(2000, 6001, 1000))


KINDS: list[Callable[[], int]] = [strings, dicts, exceptions, sorting, recursion]

if __name__ == "__main__":
    sys.setrecursionlimit(10_000)
    work = next(kind for kind in KINDS if kind.__name__ == sys.argv[1])
    print(sum(work() for _ in range(int(sys.argv[2]))))
