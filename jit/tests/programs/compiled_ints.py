# Small-int arithmetic at its edges, with constant and variable operands.
EDGES = [0, 1, -1, 2, -2, 3, 7, -7, 31, 62, 63, 64, 255, 256, 2**31 - 1, 2**31, -(2**31), 2**32, 2**53, 2**53 + 1,
         2**61, 2**62 - 1, 2**62, -(2**62), -(2**62) - 1, 10**18, -(10**18), True, False]


def attempt(function, *arguments):
    try:
        return function(*arguments)
    except (ZeroDivisionError, ValueError, OverflowError) as error:
        return type(error).__name__


def digest(values):
    total = 0
    for character in repr(values):
        total = (total * 131 + ord(character)) % 1000000007
    return total


BINARY = [
    lambda a, b: a + b, lambda a, b: a - b, lambda a, b: a * b, lambda a, b: a // b, lambda a, b: a % b,
    lambda a, b: a / b, lambda a, b: a & b, lambda a, b: a | b, lambda a, b: a ^ b, lambda a, b: divmod(a, b),
    lambda a, b: a << b if b < 300 else 0, lambda a, b: a >> b if b < 2**31 else 0, lambda a, b: (min(a, b), max(a, b)),
    lambda a, b: (a < b, a <= b, a == b, a != b, a > b, a >= b), lambda a, b: (a < b + 0.0, a * 1.0 == b, a + 0.5 >= b),
    lambda a, b: a in (b, 3, -1), lambda a, b: list(range(a, a + 3, b))[:2],
]
UNARY = [
    lambda a: -a, lambda a: ~int(a), lambda a: +a, lambda a: abs(a), lambda a: not a, lambda a: a + 1, lambda a: 1 - a,
    lambda a: a * 3, lambda a: a * -(2**40), lambda a: a // 8, lambda a: a % 8, lambda a: a // 3, lambda a: a % 7,
    lambda a: a // 1000000007, lambda a: a % (2**61 + 1), lambda a: a // -3, lambda a: a % 1, lambda a: divmod(a, 16),
    lambda a: divmod(a, 1), lambda a: a >> 1, lambda a: a >> 70, lambda a: a << 1, lambda a: a << 30, lambda a: a << 45,
    lambda a: a**2, lambda a: 2**a if a < 300 else 0, lambda a: a & 0xFFFFFFFF, lambda a: a + 0, lambda a: a * 1,
    lambda a: float(a), lambda a: int(a * 1.5), lambda a: 5 < a, lambda a: bool(a), lambda a: 100 // a,
]
for function in BINARY:
    print(digest([attempt(function, a, b) for a in EDGES for b in EDGES]))
for function in UNARY:
    print(digest([attempt(function, a) for _ in range(3) for a in EDGES]))
