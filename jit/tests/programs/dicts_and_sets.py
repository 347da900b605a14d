import operator
import random

from sweep import changing, methods, sweep

random.seed(2)


def some(count, spread):
    return [random.randrange(-5, spread) for _ in range(count)]


# The order of a set of ints is part of each outcome.
SETS = [set(), {1}, set(range(3, 64, 2)), frozenset([63, 9, 17, 1, 33]), {True, 9}, set(some(6, 40)), set(some(25, 90)), frozenset(some(12, 60)), set(some(90, 10**20))]
OTHERS = SETS + [some(9, 40), dict.fromkeys(some(7, 40)), dict.fromkeys(some(7, 40)).keys(), [[]], 5]
sweep(methods("union intersection difference symmetric_difference issubset issuperset isdisjoint"), SETS, OTHERS)
sweep(changing(methods("update intersection_update difference_update symmetric_difference_update"), set), SETS, OTHERS)
sweep({name: getattr(operator, name) for name in "or_ and_ sub xor eq lt ge".split()}, OTHERS, OTHERS)
sweep(changing({name: getattr(operator, name) for name in "ior iand isub ixor".split()}, set), SETS, OTHERS)
sweep(changing(methods("add discard remove __contains__"), set), [{1, frozenset([2])}], [1, 1.0, 3, {2}, []])
print({(1, 2), (2, 1), (0, 0.5)}, {0.5, 1e100, None, -1, -2})

for spread in (12, 300):
    live, table = set(), {}
    for step in range(1500):
        key, action = random.randrange(spread) * 8, random.randrange(7)
        if action < 4:
            live.add(key)
            table[key] = step
        elif action < 6:
            live.discard(key)
            table.pop(key, None)
        elif live and table:
            table.setdefault(live.pop() + 1, table.popitem()[1])
    print(hash(tuple(live)), hash(tuple(table.items())), hash(tuple(reversed(table))), table == table.copy())

DICTS = [{}, {"a": 1, 2: [3]}, {(1, "x"): None, 1.0: 2}]
sweep(changing(methods("get pop setdefault __getitem__ __delitem__ __contains__"), dict), DICTS, ["a", 1, True, (1, "x"), []])
sweep(changing(methods("update __ior__"), dict), DICTS, DICTS + [["ab"], [(1, 2, 3)], [1], 5])
sweep({"|": operator.or_, "==": operator.eq, "items": lambda a, b: a.items() <= b.items()}, DICTS, DICTS)
print(dict({"a": 1}, b=2), dict.fromkeys("ab", 0), list(reversed(DICTS[1].items())), (2, [3]) in DICTS[1].items())

for container, grow in (({1: 1}, lambda key: container.setdefault(key + 1)), ({1}, lambda key: container.add(key + 1))):
    try:
        for key in container:
            grow(key)
    except RuntimeError as error:
        print(error)


class Colliding:
    """Every comparison may empty the containers that are being searched."""

    victims = []

    def __init__(self, number):
        self.number = number

    def __hash__(self):
        return 1

    def __eq__(self, other):
        for victim in self.victims:
            victim.clear()
        return self.number == other.number


table, live = {Colliding(n): n for n in range(20)}, {Colliding(n) for n in range(20)}
print(table[Colliding(17)], Colliding(19) in live, Colliding(20) in live)
Colliding.victims = [table]
print(Colliding(3) in table, len(table))
Colliding.victims = [live]
print(Colliding(30) in live, len(live))

table = {0: 0}
try:
    for key in table:
        table[key + 1] = 0
        del table[key]
except RuntimeError as error:
    print(error)
sweep({"min": min, "max": max}, SETS)
print({8, 0, 16, 24, 32, 1, 64, 128}, [item for item in {80, 16, 8, 0, 32}], {64, 0, 32})
