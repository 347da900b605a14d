# Objects that stay unallocated on some paths and escape on others keep their identity and contents.
kept = []


class Pair:
    def __init__(self, left, right):
        self.left = left
        self.right = right

    def __add__(self, other):
        if not isinstance(other, Pair):
            return NotImplemented
        return Pair(self.left + other.left, self.right + other.right)

    def __getitem__(self, key):
        row, column = key
        return self.left * row + self.right * column


class Other:
    def __radd__(self, other):
        return Pair(-1, -1.0)


def accumulate():
    total = Pair(0, 0.0)
    for i in range(500):
        total = total + (Other() if i == 333 else Pair(i, 0.5))
        if i % 170 == 169:
            kept.append(total)
            total.left += 1
    return total[2, 3], [(pair.left, pair.right) for pair in kept]


def cycles():
    count = 0
    for i in range(300):
        a = Pair(None, i)
        b = Pair(a, (a, i))
        a.left = b
        count += a.left.left is a and b.right[0] is a
    return count


def chains():
    chain = None
    for i in range(300):
        chain = (i, chain)
    total = 0
    while chain:
        value, chain = chain
        total += value
    return total


def fail(pair, i):
    pair.left += 1
    return 10 // (i % 50)


def through_exceptions():
    total = 0
    for i in range(400):
        pair = Pair(i, (i, 1.5))
        try:
            total += fail(pair, i)
        except ZeroDivisionError:
            total += pair.left + pair.right[1]
    return total


def iterators():
    results = []
    for i in range(150):
        items = [1, 2, 3]
        first = iter(items)
        pairs = [pair for pair in zip(first, first)]
        second, third = iter(range(5)), iter(items)
        for _ in zip(second, (1, 2)):
            pass
        for index, item in enumerate(third, 1):
            if index == 1 and i % 2:
                items.append(item + 0.5)
        items.append(9)
        results = [pairs, list(second), list(third), index, item, [k for k in reversed(range(i % 4, 3))]]
    return results


def closures():
    total = 0
    for i in range(300):
        count = i

        def bump(by=2):
            nonlocal count
            count += by
            return count

        total += bump() + bump(by=3) + count
        if i % 100 == 0:
            kept.append(bump)
    return total, kept[-1]()


def many_versions():
    total = 0
    values = [1, 2.5, True, None, "s", (1,), [2], Pair(1, 2), 2**70]
    for i in range(2000):
        a, b, c = values[i % 9], values[i // 9 % 9], Pair(i, i * 0.5)
        if isinstance(a, (int, float)):
            c = (a, c)
        if b:
            a = b if i % 2 else 1.5
        if i % 3:
            b = c
        total += (a is b) + (b is c) + isinstance(c, tuple) + isinstance(a, float)
    return total


def many_registers(a, b, c, d, e, f, g, h, i, j, k, l, m, n):
    for _ in range(200):
        a, b, c, d, e, f, g, h, i, j, k, l, m, n = b, c, d, e, f, g, h, i, j, k, l, m, n, (a + n) % 1009
    return a, b, c, d, e, f, g, h, i, j, k, l, m, n


class Wrong:
    def __init__(self, i):
        if i == 250:
            return i


def wrong_initialiser():
    for i in range(300):
        try:
            Wrong(i)
        except TypeError:
            print("TypeError at", i)


print(accumulate(), cycles(), chains(), through_exceptions(), iterators(), closures(), many_versions())
print(many_registers(*range(14)), many_registers(*[n * 0.5 for n in range(14)]))
wrong_initialiser()


def passing_on(function):
    def wrapper(*arguments, **keywords):
        return function(*arguments, **keywords)

    return wrapper


@passing_on
def noting(first, second=2, **notes):
    notes["sum"] = first + second
    return notes


class Fallback:
    def __getattr__(self, name):
        return name.upper()

    @property
    def broken(self):
        raise AttributeError("broken")


def keywords_and_hooks():
    seen = set()
    for i in range(300):
        empty = {}
        notes = noting(i) if i % 3 else noting(i, second=1, extra=empty)
        seen.add((len(notes), notes["sum"] - i, len(empty), Fallback().missing, Fallback().broken))
        seen.add((i - 150) & ((1 << 100) - 8) > 1 << 64)
    return sorted(map(repr, seen))


print(keywords_and_hooks())
