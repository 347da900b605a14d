# Floats that do and do not fit a self-tagged word, through every kind of place.
import math

INF = float("inf")
VALUES = [0.0, -0.0, 1.0, -1.5, 0.1, 3e-39, 1e-38, 6e38, 7e38, 1e100, -1e-100, 5e-324, 1.7e308, INF, -INF, INF - INF, 2, -3]
stored = 0.5


class Box:
    def __init__(self, value):
        self.value = value


def attempt(function, *arguments):
    try:
        return function(*arguments)
    except (ZeroDivisionError, ValueError, OverflowError) as error:
        return type(error).__name__


def through_global(a, b):
    global stored
    stored = a * b
    return stored


def through_list(a, b):
    items = [1.0, 2.0]
    items[1] = a * b
    items.append(a + b)
    return items, [a * b, 1.0]


def through_field(a, b, box=Box(1.0)):
    box.value = a * b
    return box.value, [Box(a - b)][0].value


def through_loop(a, b):
    for _ in range(3):
        a = a * b + 1.0
    return a


def through_generator(a, b):
    product = a * b
    yield product
    yield product + a


def through_recursion(a, b, depth=3):
    return a if depth == 0 else through_recursion(a * b, b, depth - 1)


FUNCTIONS = [
    through_global, through_list, through_field, through_loop, through_recursion,
    lambda a, b: list(through_generator(a, b)), lambda a, b: (a / b, -a, abs(a)), lambda a, b: (min(a, b), max(a, b)),
    lambda a, b: (a < b, a <= b, a == b, a != b, a > b, a >= b, not a), lambda a, b: abs(a) ** b,
    lambda a, b: math.sqrt(a), lambda a, b: (int(a), math.floor(b)), lambda a, b: (math.log(a), math.exp(b)),
    lambda a, b: math.sin(a),
]
for function in FUNCTIONS:
    total = 0
    for a in VALUES:
        for b in VALUES:
            for character in repr(attempt(function, a, b)):
                total = (total * 131 + ord(character)) % 1000000007
    print(total)
