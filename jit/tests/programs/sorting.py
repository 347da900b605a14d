import random

random.seed(1)
comparisons = []


class Noisy:
    def __init__(self, rank):
        self.rank = rank

    def __lt__(self, other):
        comparisons.append((self.rank, other.rank))
        return self.rank < other.rank


makers = [
    lambda: random.randrange(-5, 5),
    lambda: random.choice([0.0, -0.0, 1.5, -2, True, 2**53, 2**53 + 1, float(2**53), 2**70]),
    lambda: "commonprefix"[: random.randrange(12)] + random.choice(["", "é", "\0"]),
    lambda: (random.randrange(3), random.choice("ab"), random.random() < 0.5),
    lambda: [random.randrange(3)] * random.randrange(3),
]
for make in makers:
    for size in (0, 1, 9, 150):
        keys = [make() for _ in range(size)]
        for reverse in (False, True):
            order = sorted(range(size), key=keys.__getitem__, reverse=reverse)
            print(hash(tuple(order)), repr(sorted(keys, reverse=reverse)) == repr([keys[index] for index in order]))

# A short list sees CPython's comparisons, so even keys without an order come out alike.
for size in range(2, 60, 7):
    sorted([Noisy(random.randrange(4)) for _ in range(size)])
    print(len(comparisons), hash(tuple(comparisons)))
print(sorted([3.0, float("nan"), 1.0, 2.0, 0.5]), sorted([{1}, {2}, set(), {1, 2}, {2}]))

items = [3, 1, 2]
for key in (lambda item: items.append(0) or item, lambda item: 1 // (item - 2), lambda item: [item, "a"][item == 2]):
    try:
        items.sort(key=key)
    except Exception as error:
        print(type(error).__name__, sorted(items))
