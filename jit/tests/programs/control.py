"""Order of evaluation, and leaving blocks by every route."""
import sys


def show(value):
    print(value, end=" ")
    return value


def order():
    table = {}
    table[show("key")] = show("value")
    show(table)[show("key")] += show("!")
    print({show(1): show(2), show(3): show(4)}, show(1) < show(2) < show(0) < show(9))
    a = 1
    print(a + (a := 10) + a, [a, a := 5, a])
    a, b = 1, 2
    a, b = b, a + b
    items = [0, 1, 2]
    a, items[a] = 0, "set"
    x = (x, y) = [3, 4]
    first, *middle, last = range(5)
    a = 0 or a or b
    print(a, b, items, x, y, first, middle, last, (*items, *"ab"), {**table, "k": 1})


def routes(route):
    for attempt in range(2):
        try:
            try:
                if route == "raise":
                    raise KeyError(attempt)
                if route == "break":
                    break
                if route == "continue":
                    continue
                if route == "return":
                    return route
            except KeyError as error:
                show(repr(error))
                if attempt:
                    raise
            else:
                show("else")
            finally:
                show("inner")
                route = route.upper() if route == "return" else route
        finally:
            show(type(sys.exception()).__name__)
    else:
        return "exhausted"


class Manager:
    def __init__(self, swallows):
        self.swallows = swallows

    def __enter__(self):
        return show("enter"), 2

    def __exit__(self, kind, error, traceback):
        show((kind, error, traceback and traceback.tb_lineno))
        return self.swallows


def managed():
    for _ in range(2):
        with Manager(True), Manager(False) as (word, number):
            if _:
                return word
            number // 0


def unbound(flag):
    if flag:
        x = 1
    try:
        raise ValueError
    except ValueError as error:
        pass
    for probe in (lambda: x, lambda: error):
        try:
            show(probe())
        except NameError as missing:
            show(type(missing).__name__)
    y = 1
    while True:
        y += 1
        del y


def chained():
    try:
        try:
            [][0]
        except IndexError:
            {}["key"]
    except KeyError as error:
        show(repr(error.__context__))
        raise ValueError("outer") from error


def describe(subject):
    match subject:
        case 0 | 1 | None:
            return "small"
        case [x, *rest] if x > 0:
            return f"list {x} {rest}"
        case (_, y) | {"y": y}:
            return f"pair {y}"
        case {"k": str(text), **others}:
            return f"mapping {text} {others}"
        case Manager(swallows=True) as manager:
            return f"manager {manager.swallows}"
        case int() | float():
            return "number"
    return "other"


def runaway(n):
    return runaway(n + 1) + 1


def deep(n):
    return n and 1 + deep(n - 1)


for _ in range(2):
    order()
    for route in ("none", "raise", "break", "continue", "return"):
        try:
            print(routes(route))
        except KeyError as error:
            print("escaped", error)
    print(managed())
    for call in (lambda: unbound(_ % 2), chained, lambda: runaway(0)):
        try:
            call()
        except Exception as error:
            print(type(error).__name__, repr(error.__cause__), sys.exc_info()[1] is error)
print([describe(s) for s in (1, [1, 2, 3], (0, 5), {"y": 6}, {"k": "v", 1: 2}, Manager(True), 2.5, "ab")])
print(deep(900))
sys.setrecursionlimit(50000)
print(deep(49000), sys.exception())
