import copy
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Hashable, Iterable, Mapping, MutableMapping, Sequence
from dataclasses import KW_ONLY, InitVar, asdict, dataclass, field, replace
from typing import ClassVar, Generic, List, NamedTuple, Optional, TypedDict, TypeVar

from sweep import changing, methods, sweep

QUEUES = [deque(), deque("abc"), deque(range(8)), deque(range(9), 4)]
sweep(changing(methods("pop popleft reverse clear __len__"), copy.copy), QUEUES)
names = "append appendleft extend extendleft rotate remove index count __getitem__ __delitem__ __contains__"
sweep(changing(methods(names), copy.copy), QUEUES, [0, -1, 2, 7, "b"])
queue = deque()
for step in range(100):
    queue.append(step)
    if step % 3 == 0:
        queue.appendleft(queue.popleft() + queue.pop() if len(queue) > 1 else 0)
print(queue, list(reversed(queue))[:3], deque("ab") + deque("c"), deque("ab") * 2 > deque("ab"))

groups = defaultdict(list)
for word in "one two three".split():
    groups[len(word)].append(word)
print(groups, groups.get(9), copy.deepcopy(groups), groups | {1: 2}, dict(groups), {**groups})

recent = OrderedDict(a=1, b=2, c=3)
recent.move_to_end("a")
recent.move_to_end("c", last=False)
print(recent, recent == OrderedDict(a=1, b=2, c=3), recent == {"a": 1, "b": 2, "c": 3}, recent.popitem(last=False), recent.popitem())

letters, other = Counter("abracadabra"), Counter(a=2, z=1)
print(letters, letters.most_common(2), letters["q"], letters + other, letters - other, letters & other, other | letters, -other)
letters.subtract("aaaaaab")
print(letters, letters.total(), sorted(other.elements()), other <= letters, Counter(a=0) == Counter())

Point = namedtuple("Point", "x, y", defaults=[0])
point = Point(1, y=2)
print(point, Point(5), point._replace(x=3), point._asdict(), point.y, point == (1, 2), "%s %s" % point, copy.deepcopy(point))
sweep({"Point": lambda values: Point(*values), "_make": Point._make}, [(), (1, 2), (1, 2, 3)])


class Pair(NamedTuple):
    first: int
    second: Optional[List[int]] = None

    def doubled(self):
        return self.first * 2


class Lowered(MutableMapping):
    def __init__(self):
        self.data = {}

    def __getitem__(self, key):
        return self.data[key.lower()]

    def __setitem__(self, key, value):
        self.data[key.lower()] = value

    def __delitem__(self, key):
        del self.data[key.lower()]

    def __iter__(self):
        return iter(self.data)

    def __len__(self):
        return len(self.data)


@dataclass(order=True)
class Task(Generic[TypeVar("T")]):
    made: ClassVar[int] = 0
    priority: int
    tags: list = field(default_factory=list, compare=False)


@dataclass(frozen=True, slots=True)
class Key:
    name: str
    version: int = 1


lowered = Lowered()
lowered.update(A=1, B=2)
print(Pair(4), Pair(4).doubled(), list(lowered.items()), "a" in lowered, lowered.pop("B"), lowered == {"a": 1})
sweep({"isinstance": lambda value, cls: isinstance(value, cls)}, [1, "a", [], {}, deque()], [Hashable, Iterable, Mapping, Sequence])
print(Task(2) > Task(1, ["a"]), asdict(Task(1, [Key("k")])), replace(Key("a"), version=2), {Key("a"): 1}[Key("a", 1)])
sweep({"frozen": lambda name: setattr(Key("a"), name, 1)}, ["name"])


class Stack(list):
    pass


class Celsius(float):
    pass


class Name(str):
    pass


class Bag(set):
    pass


print(Stack("ab") + ["c"], Stack([2, 1]) < [3], sum([Celsius(1.5)]), f"{Celsius(2):.1f}", round(Celsius(2.5)), Bag([1]), Bag([1]) | {2})
print("-".join([Name("a"), "b"]), {"a": 1}[Name("a")], Name("a").upper(), "%5s" % Name("a"), int(Name("3")), copy.copy(Stack([1])))

order = OrderedDict.fromkeys(range(40))
for step in range(600):
    order.move_to_end(step * step % 37 if step % 7 else 39, last=step % 5 == 0)
    if step % 11 == 0:
        order.update([order.popitem(last=step % 2 == 0)])
print(list(order), list(reversed(order))[:3], all(key in order for key in range(40)), order.copy() == order)
sweep(changing(methods("move_to_end"), OrderedDict), [{}, {1: 2}, {0: 0, 1: 2}], [1, 1.0], [False, True])
sweep(changing(methods("popitem"), OrderedDict), [{}, {0: 0, 1: 2}], [False, True])
print(Counter({key: key * 7 % 11 for key in range(300)}).most_common(4))


class Secret:
    __slots__ = ("__value", "__weakref__")

    def __init__(self):
        self.__value = [1]

    def value(self):
        return self.__value


@dataclass
class Scaled:
    size: int
    factor: InitVar[int] = 2
    _: KW_ONLY
    unit: str = "m"

    def __post_init__(self, factor):
        self.size *= factor


class Row(TypedDict, total=False):
    name: str


print(copy.deepcopy(Secret()).value(), copy.deepcopy(deque([[1]], 3)), deque[int], Sequence[str], Point.__doc__, Pair.__doc__)
print(Scaled(2), replace(Scaled(2, 3, unit="s"), factor=5), asdict(Scaled(1)), Scaled.__match_args__, Row(name="a"), TypedDict("T", {})(a=1))
sweep({"Scaled": lambda values: Scaled(*values), "isinstance": lambda value: isinstance(value, Row)}, [(1, 2, "s")])
