"""Arguments, closures, comprehensions and scopes."""


def everything(a, b=2, /, c=3, *rest, d, e=5, **others):
    """First line.

    Indented.
    """
    return a, b, c, rest, d, e, others


def plain(a, b, c=0):
    pass


print(everything(1, d=4), everything(1, 2, 3, 4, 5, d=6, a=7), everything(*[1], **{"d": 0}, c=9))
print(repr(everything.__doc__), everything.__defaults__, everything.__kwdefaults__, plain.__qualname__)
for call in (
    lambda: plain(),
    lambda: plain(1, 2, 3, 4),
    lambda: plain(1, a=1),
    lambda: plain(1, 2, z=1),
    lambda: everything(1),
    lambda: (lambda a, b, c: 0)(),
    lambda: (lambda a, /: 0)(a=1),
    lambda: plain(*5),
    lambda: plain(**{1: 2}),
    lambda: plain.__doc__(),
):
    try:
        call()
    except TypeError as error:
        print(error)


def counter():
    count = 0

    def step(by=1):
        nonlocal count
        count += by
        return count

    return step, lambda: count


step, peek = counter()
print([step(i) for i in range(20)][-1], peek(), step.__qualname__)


def captures(fixed):
    late = [lambda: i for i in range(3)]
    early = [lambda i=i: i + fixed for i in range(3)]
    before = lambda: after
    after = "bound later"
    looped = []
    for n in range(2):
        again = n
        looped.append(lambda: again)
    return [f() for f in (*late, *early, before, *looped)], sorted(locals())


print(captures(10))

x = "global"
print([x for x in "ab"], x, [(x, y) for x in range(3) if x for y in range(x)], {k: k * k for k in (1, 2)})
print([last := n for n in range(3)], last, {n % 2 for n in range(5)})


class Scope:
    x = "class"
    seen = [x for _ in x[:1]]
    __private = 1

    def method(self):
        return x, self.__private


print(Scope.seen, Scope().method(), Scope._Scope__private)


def consumers(items):
    results = [sum(x for x in items), sum(x * 0.1 for x in items), sum(x if x % 2 else x / 10 for x in items)]
    results += [min(-x for x in items), max(x % 3 for x in items), sorted(-x for x in items)[0]]
    results += [any(print(x, end="") or x > 2 for x in items), all(x < 2 for x in items)]
    return results, tuple(x for x in items if x < 2), set(x // 5 for x in items), "-".join(str(x) for x in items)


for _ in range(2):
    print(consumers(range(11)))
for call in (lambda: max(x for x in ()), lambda: list(next(iter(())) for _ in "a"), lambda: sum(x for x in "a")):
    try:
        call()
    except Exception as error:
        print(repr(error))


def trace(label):
    print("make", label)
    return lambda function: print("apply", label) or function


@trace(1)
@trace(2)
def decorated[T](item: T) -> T:
    return item


decorated.mark = 1
globals()["made"] = decorated(5)
width = 7
print(made, decorated.__dict__, f"{made!r:>{width}}|{made=}|{'é'!a}|{2.5:.2f}|{{}}", 2**64, -(1 << 62), 0xFF_FF_FF_FF_FF_FF_FF_FF)
