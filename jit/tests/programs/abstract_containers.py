import copy
import operator
from collections import ChainMap, UserDict, defaultdict
from collections.abc import ItemsView, Iterable, KeysView, Mapping, MutableSet, Sequence, Set, Sized
from functools import singledispatch

from sweep import changing, methods, sweep


class Loud(UserDict):
    def __setitem__(self, key, value):
        super().__setitem__(key, f"{value}!")

    def __missing__(self, key):
        return "?"


class Listed(MutableSet):
    def __init__(self, items=()):
        self.items = list(dict.fromkeys(items))

    def __contains__(self, item):
        return item in self.items

    def __iter__(self):
        return iter(self.items)

    def __len__(self):
        return len(self.items)

    def add(self, item):
        self.items += [item] * (item not in self)

    def discard(self, item):
        self.items = [other for other in self.items if other != item]

    def __repr__(self):
        return f"Listed({self.items})"


def operators(names):
    return {name: getattr(operator, name) for name in names.split()}


MAPS = [ChainMap(), ChainMap({1: 2}, {3: 4, 1: 5}), ChainMap({}, defaultdict(int)), UserDict({1: 2}, a=3), Loud({3: 4})]
sweep(changing(methods("copy popitem clear __len__ keys items values new_child"), copy.copy), MAPS)
sweep(changing(methods("get pop setdefault __getitem__ __delitem__ __contains__"), copy.copy), MAPS, [1, 3, 9])
sweep(changing(operators("or_ ior eq") | {"ror": lambda a, b: b | a}, copy.copy), MAPS, [{}, {1: 2, "a": 3}, *MAPS[1:2], MAPS[3], 5])
print(list(MAPS[1].items()), MAPS[1].parents, MAPS[1].new_child(b=1), ChainMap.fromkeys("ab"), Loud.fromkeys("ab", 1), bool(MAPS[2]))

SETS = [Listed(), Listed([1, 2]), Listed([3, 2, 1]), Listed([4, 2])]
sweep(changing(operators("lt le eq ge gt and_ or_ sub xor iand ior isub ixor"), Listed), SETS, [*SETS, {1, 2}, [2, 5, 5], 7])
sweep(operators("sub and_ le"), [{1, 5}, [1, 5]], SETS)
sweep(changing(methods("remove isdisjoint"), Listed), SETS, [2, [2]])
sweep(changing(methods("pop clear"), Listed), SETS)
print(MAPS[1].keys() & {1, 9}, (3, 4) in MAPS[1].items(), (3, 5) in MAPS[1].items(), 4 in MAPS[1].values(), MAPS[1].keys() == {1, 3})
sweep({"isinstance": lambda index, cls: isinstance([{}.keys(), {}.items(), MAPS[1].keys(), set(), SETS[0], 1][index], cls)}, range(6), [KeysView, ItemsView, Set, Sized])


@singledispatch
def describe(value, suffix=""):
    """Names a kind of value."""
    return "thing" + suffix


describe.register(int | float, lambda value, suffix="": "number" + suffix)
print(describe(True), describe([]), describe(1.5, suffix="s"), describe.__name__, len(describe.registry))
for cls in (bool, Iterable, Sequence, Mapping):
    describe.register(cls)(lambda value, name=cls.__name__: name)
print([describe(value) for value in (True, 1, [], {}, MAPS[1], iter(""), None)])
