import math
import operator

from sweep import methods, sweep

INTS = [0, 1, -1, True, 7, -12, 2**53 + 1, 2**62 - 1, -(2**62), 2**62, 2**64, -(10**30), 7**150, 3**263, 10**400]
FLOATS = [0.0, -0.0, 0.5, -2.5, 3.0, 0.1, 1e16, 1.5e-7, 1e308, 5e-324, 2.0**62, math.inf, -math.inf, math.nan]
NUMBERS = INTS + FLOATS

names = "add sub mul truediv floordiv mod and_ or_ xor lt eq ge".split()
sweep({name: getattr(operator, name) for name in names} | {"divmod": divmod}, NUMBERS, NUMBERS)
sweep({"<<": operator.lshift, ">>": operator.rshift, "**": pow}, INTS, [0, 1, -1, -2, 3, 61, 62, 63, 64, 130])
sweep({"huge shift": operator.rshift}, INTS, [2**70])
sweep({"float **": lambda a, b: abs(a) ** b}, FLOATS, FLOATS + [2, -3])
sweep({"pow": pow}, [0, 3, -7, 10**30], [0, 5, -1, 2**70], [0, 1, 10, -9, 2**89 - 1])
sweep({"round": round}, NUMBERS + [2.675, 0.125, 25, 35, -15, 1250.0, 1250.5], [None, 0, 1, 2, 17, 25, -1, -2, -30, 400])
unary = [abs, int, float, bool, str, hex, oct, bin, operator.neg, operator.pos, operator.invert]
sweep({function.__name__: function for function in unary}, NUMBERS)
sweep({"hash": hash}, NUMBERS[:-1] + [None, (), (1, 2.5, (None,)), frozenset([1, 9]), range(5), slice(1, 2), 2**61 - 1])
sweep(methods("is_integer as_integer_ratio conjugate __trunc__ __floor__"), NUMBERS)
sweep(methods("bit_length bit_count"), INTS)
sweep(methods("hex"), FLOATS)
sweep({"to_bytes": lambda n, size, signed: n.to_bytes(size, "little", signed=signed)}, INTS + [127, 128, -128, -129], [1, 8, 9], [0, 1])
sweep({"from_bytes": lambda data, order, signed: int.from_bytes(data, order, signed=signed)}, [b"", b"\xff", b"\x01\x80", [255] * 9], ["big", "little", "?"], [0, 1])

TEXTS = ["", " 12\n", "-0", "+1_000", "1__0", "_1", "0x_fF", "0b2", "0o17", "010", "00", "z", "1.5", "1e3", ".5e-2_0", "1_.0", "٣٤"]
TEXTS += ["-inf", "Infinity", "nan", "9" * 30, "1" * 5000, b"42", "- 1", "1e400", "."]
sweep({"int": int}, TEXTS, [0, 2, 10, 16, 36, 1])
sweep({"float": float, "int": int}, TEXTS + [None, []])
print(sum([0.1] * 10), sum([1, 0.1, 2**70, 0.2, -(2**70)]), sum([2**62, 2**62, 2**62, 0.1, 0.2]), sum([[1], [2]], []))

names = """sqrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 expm1 log log2 log10 log1p cbrt erf fabs
gamma lgamma ulp degrees radians floor ceil trunc modf frexp isnan isfinite isqrt""".split()
sweep({name: getattr(math, name) for name in names}, NUMBERS + ["1"])
sweep({name: getattr(math, name) for name in "nextafter atan2 pow fmod remainder hypot copysign log isclose".split()}, FLOATS, FLOATS)
sweep({"ldexp": math.ldexp}, FLOATS, [0, 5, -1074, 1024, -(10**30)])
sweep({name: getattr(math, name) for name in "gcd lcm comb perm".split()}, [0, 1, -6, 20, 60, 2**70], [0, 4, -1, 30])
sweep({"fsum": math.fsum, "prod": math.prod}, [[], [0.1] * 10, [1e100, 1.0, -1e100], [1e16, 1.0, 1e-16], [1e308] * 2, [math.inf, -math.inf]])
print(math.factorial(25), math.dist((1, 2, 3), (0.1, 0.7, 9)), math.hypot(), math.hypot(3, 4, 12))
sweep({"gamma": math.gamma, "lgamma": math.lgamma}, [n * 7.3 for n in range(-30, 31)] + [n / 4 for n in range(-9, 99)])
sweep({"fma": math.fma}, [0.1, 1e308, math.inf], [10.0, 0.0], [-1.0, math.nan])
