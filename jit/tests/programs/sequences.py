import operator
from array import array

from sweep import changing, methods, sweep


class Index:
    def __index__(self):
        return 2

    def __repr__(self):
        return "Index()"


def copy(sequence):
    return sequence[:]


MUTABLE = [[], [1, 2, 3, 2, 5], [1.5, "a", None], bytearray(b"abcde"), array("h", [1, -2, 3, 4, 5])]
ALL = MUTABLE + [(1, 2, 3), "abcde", "aé€d", b"abc", range(2, 17, 3), range(2**70, 0, -(2**68))]
SLICES = [slice(start, stop, step) for start in (None, 1, -2, 9) for stop in (None, 3, -9) for step in (None, 2, -1, -2)]
KEYS = [0, -1, 4, 5, -6, True, Index(), 2**70, 1.0, "a", slice(0, 1, 0), slice(Index(), 2**70), slice(None, None, -(2**70)), slice("a")]

sweep({"get": operator.getitem}, ALL, KEYS + SLICES)
sweep(changing({"del": operator.delitem}, copy), MUTABLE, KEYS + SLICES)
sweep(changing({"set": operator.setitem}, copy), MUTABLE, KEYS + SLICES, [7, [], (8, 9), array("h", [6, 7, 8])])
sweep({"indices": slice.indices}, SLICES, [0, 5, 2**70])
sweep({"*": operator.mul, "rmul": lambda items, count: count * items, "in": operator.contains}, ALL, [0, -1, 2, Index(), 2.0, 2**70])
sweep(changing({"*=": operator.imul}, copy), MUTABLE, [0, 2, Index(), None])
sweep({"+": operator.add, "==": operator.eq, "<": operator.lt}, ALL, ALL)
sweep(changing({"+=": operator.iadd}, copy), MUTABLE, ALL)
sweep({"reversed": lambda items: list(reversed(items)), "len": len, "bool": bool, "tuple": tuple}, ALL)
sweep(methods("index count"), ALL, [2, 5, 5.0, 98])
sweep(methods("index"), [[1, 2, 3, 2], (1, 2, 3, 2)], [2], [0, 2, -1, -9, None], [9, 3, -1])
sweep(changing(methods("pop reverse clear"), copy), MUTABLE)
sweep(changing(methods("pop remove append"), copy), MUTABLE, [0, -2, 2, 99, 2**20])
sweep(changing(methods("insert"), copy), MUTABLE, [0, -2, 2, 99, -99], [7])
sweep({"range": lambda *parts: (list(range(*parts)), list(reversed(range(*parts))), 3 in range(*parts))}, [0, 7, -3], [0, 8, -4], [1, 3, -2, 0])
sweep({"array": array}, "bBhHiIlLqQfd?", [[1], [-1], [2**15], [2**32], [2**63], [0.1], b"12345678"])

items = [1, 2, 3]
items[1:2] = items
items += items
print(items, [index for index in range(2**63 - 2, 2**63 + 1)], next(iter(range(2**100))))
for item in items:
    items.pop()
print(items, list(enumerate("ab", 2**62 - 1)), list(zip()), list(zip("abc", [1, 2])), list(filter(None, [0, 1, "", "a"])))
sweep({"zip": lambda *rows: list(zip(*rows, strict=True)), "map": lambda *rows: list(map(max, *rows, strict=True))}, ["", "a"], ["", "a"], ["", "a"])
sweep({"min": min, "max": max, "sorted": sorted, "any": any, "all": all, "sum": sum}, ALL + [5, [2, 1.5, True], [(1, "b"), (1, "a")]])
print(min(3, 1, 2, key=lambda n: -n), max([], default=None), max(1, 1.0), min("b", "a"), list(map(pow, [2, 3], [3, 2])))
for huge in (lambda: [0] * 2**60, lambda: "ab" * 2**60, lambda: bytearray(2**60), lambda: list(range(2**59)), lambda: 1 << 2**60):
    try:
        huge()
    except MemoryError:
        print("MemoryError")
