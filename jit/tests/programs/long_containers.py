"""Operations that take another path on long containers, so that their cost does not grow with the length."""

import copy
import functools
import gc
import io
import itertools
import json
import random
import struct
from array import array
from collections import Counter, OrderedDict, deque

from sweep import changing, methods, sweep

random.seed(1)


def digest(name, outcomes):
    print(name, int.from_bytes(repr(outcomes).encode()) % (2**61 - 1))


def memory_file(file, alphabet):
    def text():
        return alphabet[:0].join([alphabet[at : at + 1] for at in random.choices(range(len(alphabet)), k=size())])

    def size():
        return random.choice([0, 1, 5, 255, 256, 257, 512, random.randrange(900)])

    steps = [
        lambda: file.write(text()),
        lambda: file.seek(size()),
        lambda: file.seek(0, 2),
        lambda: file.read(size()),
        lambda: file.readline(size()),
        lambda: file.truncate(size()),
    ] * 2 + [file.read, file.readline, file.readlines, file.getvalue]
    return [(random.choice(steps)(), file.tell()) for _ in range(1500)]


digest("StringIO", memory_file(io.StringIO("ab\n" * 200), "abcdefghi\r\n"))
digest("StringIO with long lines", memory_file(io.StringIO(), "aé語🦀" * 80 + "\n"))
digest("BytesIO", memory_file(io.BytesIO(b"ab\n" * 200), b"abcdefghi\r\n"))


def queue_steps(queue):
    def index():
        return random.randrange(-len(queue) - 2, len(queue) + 3)

    steps = [
        lambda: queue.rotate(index()),
        lambda: queue.insert(index(), random.randrange(99)),
        lambda: queue.__delitem__(index()),
        lambda: queue.remove(random.randrange(99)),
        lambda: queue.index(random.randrange(99), index(), index()),
        lambda: random.randrange(99) in queue,
        lambda: (queue < deque(list(queue)[: index()]), queue >= deque(list(queue)[: index()]), queue == queue.copy()),
        lambda: len(queue) < 50 and queue.extend(list(range(random.randrange(99)))),
        queue.reverse,
    ] * 9 + [queue.clear]
    for _ in range(1500):
        try:
            yield random.choice(steps)(), list(queue)
        except (IndexError, ValueError) as error:
            yield repr(error)


for limit in (None, 0, 40, 64):
    digest("deque", list(queue_steps(deque(maxlen=limit))))

nan = float("nan")
arrays = [array(code, items) for code in "bqd" for items in ([], [1, -2, 3], [1, -2], [1, 5, 3] * 5)]
arrays += [array("d", [nan]), array("f", [0.0]), array("f", [-0.0]), array("Q", [2**64 - 1, 1])]
sweep(methods("__eq__ __ne__ __lt__ __ge__"), arrays, arrays)
sweep(changing(methods("__contains__ index count remove"), copy.copy), arrays, [1, -2, 3.0, nan, "a", 2**64 - 1])
sweep(methods("index"), arrays, [1, 3], [-4, 0, 2, 99], [-1, 3, 99])
sweep({"unpack_from": struct.unpack_from}, ["<h", "<3B", ""], arrays[:8], [-30, -3, 0, 1, 7, 23])
packing = {"pack_into": lambda target, offset: struct.pack_into("<h", target, offset, 258)}
sweep(changing(packing, copy.copy), arrays[:8], [-3, 0, 1, 7, 23])
sweep(methods("__mul__"), ["", "a", "é", "ab", "aé語", b"abc", (1, 2), [1, 2, 3], arrays[1]], [-1, 0, 1, 2, 4, 5, 37])

counters = [Counter(), Counter("abbccc"), Counter(c=1, d=2, a=-1), Counter(a=1.0, b=0)]
sweep(changing(methods("__iadd__ __isub__ __ior__ __iand__ __and__ update"), Counter), counters, [*counters, {"a": 2}])

wide = "aé語\t🦀b\n" * 60
sweep(methods("rfind find count"), [wide], ["", "é", "b\n"], [0, 3, 300], [5, 301, -1, 999])
sweep(methods("expandtabs"), [wide, "a\tbc\t\td\r\te", b"\xff\tb"], [0, 1, 4])
digest("far apart", [wide[5::65], wide[::-70], wide[400:3:-100]])
grown, seen = wide, []
for turn in range(200):
    before, grown = grown, f"{grown}ö{turn}"
    seen += [grown[turn * 2], grown[-40], before[-35:], (before + "x")[-45:], grown[len(before) - 1 :]]
digest("growing", [seen, grown])

nested, table = (), {}
for turn in range(400):
    nested = (turn, nested) if turn % 200 else ()
    long = tuple(range(turn, turn + 70))
    table[nested] = table[long] = table[bytes([turn % 256]) * 1100] = hash(nested), hash(long), hash(long)
    seen.append((hash(tuple(range(turn, turn + 99))), table[bytes([turn % 256] * 1100)]))
    if turn % 50 == 0:
        gc.collect()
digest("hashes", [seen, len(table), [hash(sign * (2**61 - 1) ** 3 + off) for sign in (1, -1) for off in (-1, 0, 1)]])

rest = iter(range(9))
print({1, 2}.intersection(rest), next(rest), {5}.issubset(rest), next(rest), {1}.issubset([2]), set().issubset([1]))
shrunk = dict.fromkeys(range(500))
for key in range(1, 497):
    del shrunk[key]
print(shrunk.copy(), dict(shrunk) | {7: 7})

for items in ([*range(90), 5, -1], [*map(float, range(90)), 5, 5.0, True], [*map(str, range(99, 10, -1)), "5"]):
    digest("nearly sorted", [sorted(items), sorted(items, reverse=True), sorted(items[::-1], reverse=True)])
backwards = reversed([1, 2, 3])
print(next(backwards), list(backwards), list(backwards), list(reversed(b"ab")), list(reversed((1, 2))), list("aé"))
digest("permutations", [list(itertools.permutations(range(size), length)) for size in range(6) for length in range(7)])

stream, seen = iter(range(600)), []
for _ in range(599):
    stream, ahead = itertools.tee(stream)
    seen.append((next(ahead), next(ahead), next(stream)))
digest("tee", [seen, list(stream), list(ahead)])

cached = functools.cache(abs)
print(cached(-1), cached.cache_info(), type(cached.cache_info()) is type(cached.cache_info()))
print(globals()["nan"], globals().get("absent", 1), 5 in globals(), globals().pop("absent", 2), globals().pop("limit"))

rows = [(row, -row) for row in range(70_000)]
print([sum(column) for column in zip(*rows)], [len(column) for column in zip(*rows, strict=True)])
sweep({"zip": lambda last: list(zip(*rows, last, strict=True))[0][-1]}, [(1,), (1, 2), (1, 2, 3), 5])
del rows


def ends(subject):
    match subject:
        case [0, *rest, 9]:
            return rest
        case [first, _, *_, before, last]:
            return first, before, last
        case [*_, last]:
            return last
        case [*_]:
            return "empty"


sweep({"match": lambda kind, size: ends(kind(range(size)))}, [list, tuple, deque, lambda same: same], range(12))


class Plain(dict):
    pass


class Backwards(list):
    def __iter__(self):
        return reversed(self)


print(list(Plain(a=1, b=2)), dict(Plain(a=1)), list(Backwards([1, 2])), tuple(Backwards([1, 2])))
texts = [f"é{number}" * 50 for number in range(300)]
for turn in range(900):
    texts[turn % 300] = texts[turn * 7 % 300][1:] + chr(0x400 + turn)
    seen[turn % 300] = texts[turn % 300][turn % 100]
digest("many wide strs", seen[:300])
copies = [bytes([turn]) * (1 << 20) for turn in range(3)]
for turn in range(40):
    copies[turn % 3] = copies[(turn + 1) % 3][1:] + bytes([turn])
print([(data[0], data[-20:]) for data in copies])
print(json.dumps("é語🦀\x01"), "abc".encode("ascii"), b"abcab".translate(None, b"ab"))


class Doubling(OrderedDict):
    def __setitem__(self, key, value):
        super().__setitem__(key, value * 2)


sweep({"ordered": lambda kind, source: kind(source).copy()}, [OrderedDict, Doubling], [(), {1: 2}, [(3, 4), (1, 2)], 5])

for size in (2, 30):
    family, seen = [type("Child", (Plain,), {})() for _ in range(size)], []
    for turn in range(4):
        Plain.passing = turn
        seen += [child.passing for child in family]
        del Plain.passing
        seen += [hasattr(child, "passing") for child in family]
    digest("attribute that comes and goes", seen)
print([(len(part), part[-1:]) for part in (*wide.split("語", 1), *wide.rpartition("🦀"), wide.strip("aé\n"))])
