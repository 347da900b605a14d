"""Sending, throwing, closing and delegating."""
import sys


def attempt(*calls):
    for call in calls:
        try:
            print(call(), end="; ")
        except BaseException as error:
            print(repr(error), end="; ")
    print()


def echo():
    total = 0
    try:
        while True:
            try:
                total += (yield total) or 0
            except ValueError:
                yield type(sys.exception()).__name__
            except KeyError:
                return total
    finally:
        print("closing", end=" ")


def outer():
    result = yield from echo()
    yield from [result, "tail"]


for make in (echo, outer):
    g = make()
    attempt(lambda: g.send(1), lambda: next(g), lambda: g.send(5), lambda: g.throw(ValueError), sys.exception)
    attempt(lambda: next(g), lambda: g.throw(KeyError("k")), lambda: list(g), lambda: next(g, "done"))
    g = make()
    attempt(lambda: next(g), g.close, g.close, lambda: g.throw(TypeError))


def walk(low, high):
    if low < high:
        middle = (low + high) // 2
        count = yield from walk(low, middle)
        yield middle
        return 1 + (count or 0) + ((yield from walk(middle + 1, high)) or 0)


def counted():
    print("count", (yield from walk(0, 3000)))


print(list(counted()) == list(range(3000)))


def relay(source):
    print("result", (yield from source), end=" ")
    yield "after"


shared = walk(0, 5)
first, second = relay(shared), relay(shared)
attempt(*[lambda g=g: next(g) for g in (first, second, shared, first, second, first, second, first)])


def reenter():
    yield next(g)


def leak():
    yield next(iter(()))


def stubborn():
    try:
        yield
    except GeneratorExit:
        yield


def endless():
    yield from endless()


g, s = reenter(), stubborn()
attempt(lambda: next(g), lambda: next(leak()), lambda: (next(s), s.close()), lambda: next(endless()))


class Countdown:
    def __getitem__(self, index):
        return [3, 2, 1][index]


print(list(Countdown()), 2 in Countdown(), list(iter([1, 2, 0, 4].pop, 2)))
lazy = (n * factor for n in range(3))
factor = 7
print(list(lazy), list(lazy))
