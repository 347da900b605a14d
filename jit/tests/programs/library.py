import bisect
import contextlib
import copy
import functools
import heapq
import io
import itertools
import json
import operator
import os.path
import random
import string
import struct

from sweep import sweep

for seed in (0, -42, 2**100, 1.5):
    random.seed(seed)
    deck = list(range(10))
    random.shuffle(deck)
    print(random.random(), random.getrandbits(70), random.randint(1, 6), random.randrange(10, 0, -3), deck)
    print(random.sample(range(100), 3), random.sample(deck, 7), random.choices("abc", [1, 5, 2], k=4), random.choices(deck))
    print(random.gauss(), random.gauss(1, 2), random.normalvariate(), random.expovariate(2), random.uniform(1, 2))
print(sum(random.Random(7).getrandbits(32) + random.getrandbits(32) for _ in range(9)), sum(random.random() for _ in range(700)))


def listed(names):
    return {name: lambda *arguments, f=getattr(itertools, name): list(f(*arguments)) for name in names.split()}


sweep(listed("permutations combinations combinations_with_replacement batched repeat islice"), ["", "a", "abcd"], [-1, 0, 1, 2, 4, 5])
sweep(listed("chain product zip_longest compress"), ["", "ab", 5], ["", [0, 1, 2]])
sweep({"repeated": lambda n: list(itertools.product("ab", [1], repeat=n))}, [-1, 0, 2])
sweep(listed("accumulate pairwise permutations"), [[], [1], [1, 2, 3]])
sweep(listed("takewhile dropwhile filterfalse"), [bool], [[], [1, 0, 1]])
sweep(listed("islice"), [range(9)], [None, 2, 12], [None, 0, 7], [None, 3])
print([(key, "".join(group)) for key, group in itertools.groupby("aAbbc", str.lower)], [key for key, _ in itertools.groupby("aab")])
print(list(itertools.islice(zip(itertools.count(1, 0.5), itertools.cycle("ab")), 3)), [list(part) for part in itertools.tee("ab")])
print(list(itertools.chain.from_iterable(["ab", "c"])), list(itertools.starmap(pow, [(2, 3)])), list(itertools.product("ab", repeat=2)))

heap = [random.randrange(20) for _ in range(15)]
heapq.heapify(heap)
print(heap, heapq.heappushpop(heap, 9), heapq.heapreplace(heap, 30), heapq.heappush(heap, 4), [heapq.heappop(heap) for _ in range(5)])
print(heapq.nlargest(2, heap), list(heapq.merge([1, 4], [2, 3.0, 4.0])), list(heapq.merge("cb", "da", reverse=True)))
sweep({"left": bisect.bisect_left, "right": bisect.bisect}, [[], [1, 2, 2, 3]], [0, 2, 9], [0, 3, -1])


@functools.lru_cache(maxsize=3)
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@functools.total_ordering
class Version:
    def __init__(self, number):
        self.number = number

    def __eq__(self, other):
        return self.number == other.number

    def __le__(self, other):
        return self.number <= other.number

    @functools.cached_property
    def label(self):
        print("labelled")
        return [self.number]


print(fibonacci(40), fibonacci.cache_info(), fibonacci.__name__, functools.reduce(operator.mul, range(1, 6)))
print(functools.partial(int, base=2)("11"), sorted([1, 3, 2], key=functools.cmp_to_key(lambda a, b: b - a)))
print([(Version(1) < other, Version(1) > other, Version(1) >= other) for other in map(Version, range(3))])
version = Version(3)
print(version.label, version.label, operator.attrgetter("number.real", "label")(version), operator.itemgetter(1, 0)("ab"))
version.label.append(version)
shallow, deep = copy.copy(version), copy.deepcopy(version)
print(shallow.label is version.label, deep.label[1] is deep, copy.deepcopy({1: [{2}, (3, [4])]}))

sweep({"pack": struct.pack}, ["b", "<H", ">l", "L", "!q", "Q", "<f", ">d", "?", "c", "3s", "xi", "2h", "y", "2"], [1, -2, 2**63, 1e300, b"a"])
sweep({"unpack": struct.unpack, "from": struct.unpack_from}, ["<hH", ">i", ">f", "b2sc", "?xh", "Q"], [b"\xff\x01\x80\x00", b"\xff" * 8])
buffer = bytearray(6)
struct.Struct(">H").pack_into(buffer, -3, 258)
print(buffer, struct.calcsize("bqb"), list(struct.iter_unpack("<H", buffer)))

documents = ['{"a": [1, -2.5e3, null, true], "b": {}}', ' "\\u00e9\\ud83d\\ude00\\n\\/" ', "[NaN, -Infinity, 12345678901234567890]", "[ ]"]
documents += ["", "[1,]", '{"a":1,}', "[1 2]", '{"a" 1}', "{1:2}", '"abc', '"\\x"', '"\\u12"', '"\n"', "01", "1.", "-", '\n["é", x]', "[1"]
for document in documents:
    try:
        print(json.loads(document))
    except json.JSONDecodeError as error:
        print(error)
value = {"b": [1, 2.5, (None, True)], "a": {"é\x7f\U0001f600\"": []}, "c": {1: {}, None: float("inf")}}
print(json.dumps(value), json.dumps(value, indent=1, ensure_ascii=False), json.dumps({"b": {2}, "a": 1}, sort_keys=True, default=list, separators=(",", ":")))
value["c"] = value
sweep({"dumps": json.dumps}, [value, {(): 1}, b""])
print(json.loads('{"a": {"b": 1.5}}', object_hook=len), json.loads("[1.5]", parse_float=str))

stream = io.StringIO()
with contextlib.redirect_stdout(stream), contextlib.suppress(KeyError):
    print("one", 2, sep="-", end="\nthree")
    {}[0]
print(stream.seek(2), stream.write("E"), stream.readline(), list(stream), stream.truncate(4), stream.getvalue(), io.BytesIO(b"ab").read(1))

PATHS = ["", "/", "//a", "a/b.c", "/a/../../b/", "./.x", "a/./b//..", "../a.b.c"]
sweep({name: getattr(os.path, name) for name in "split splitext normpath isabs".split()}, PATHS)
sweep({"join": os.path.join}, PATHS, PATHS)
print(repr(string.printable), os.path.relpath("/a/b/c", "/a/d"))
first, second, third = itertools.tee(range(1000), 3)
print(sum(itertools.islice(first, 510)), sum(a * b for a, b in zip(second, third)), list(first) == list(range(510, 1000)))
print([list(itertools.zip_longest(range(a), range(b), fillvalue="-")) for a in (0, 1, 3) for b in (0, 1, 3)])
scores = [(random.randrange(30), index) for index in range(200)]
sweep({"smallest": heapq.nsmallest, "largest": heapq.nlargest}, [-1, 0, 1, 7, 300], [[], scores], [None, operator.itemgetter(0)])
print(json.loads(json.dumps([{f"k{key}": row for key in range(row, 70)} for row in range(3)]))[2]["k69"])

for stream, unit in ((io.StringIO("é\nb"), "x\nÿ"), (io.BytesIO(b"a\nb"), b"x\ny")):
    seen = []
    for _ in range(400):
        size = random.randrange(12)
        actions = [(stream.write, (unit * 2)[: size % 5])] * 3 + [(stream.seek, size * 2), (stream.read, size), (stream.readline, size - 1), (stream.truncate, size * 4), (stream.seek, 0, 2)]
        action, *arguments = random.choice(actions)
        seen.append((action(*arguments), stream.tell()))
    sweep({"stream": lambda: (seen, stream.getvalue())})


def unwind(body, *exits):
    def leave(name):
        def method(kind, error, traceback):
            log.append((name, repr(error)))
            if name == "raise":
                raise KeyError(len(log))
            return name == "swallow"

        return method

    log = []
    try:
        with contextlib.ExitStack() as stack:
            log.append(stack.enter_context(contextlib.nullcontext(5)))
            stack.callback(log.append, "called")
            for name in exits:
                stack.push(leave(name))
            1 / body
    except Exception as error:
        while error:
            log.append(repr(error))
            error = error.__context__
    return log


sweep({"ExitStack": unwind}, [0, 1], *[["pass", "raise", "swallow"]] * 3)


class Announced(contextlib.ContextDecorator):
    def __enter__(self):
        print("entered")

    def __exit__(self, *details):
        print("left")


print(Announced()(random.triangular)(), [random.triangular(1, 9, mode) for mode in (1, 3, 9)], random.triangular(2, 2, 2))
