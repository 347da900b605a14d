"""Writes random programs that stress what breaks a block-versioning compiler: `generate.py FIRST_SEED COUNT`.

Types change in the middle of loops, ints overflow at the edges of 32, 63 and 64 bits, globals and methods are
redefined while their code runs, and exceptions pass through frames that have been inlined. Each program prints one
line, which starts with its seed. All names end in the seed, so that many programs make one module.

Every program ends soon: a function calls only those before it, within a budget, and no value can keep squaring.
This file keeps to the JIT's own subset, so the tests can run it without CPython.
"""

from __future__ import annotations

import random
import sys

PRELUDE = """\
import array, math
log = []
def note(value):
    log.append(value % 1000003 if type(value) is int and not -1 << 200 < value < 1 << 200 else value)
    return value
def tame(value):
    return value % 4611686018427387905 if type(value) is int and not -1 << 70 < value < 1 << 70 else value
class Failure(Exception):
    pass
class Box:
    def __init__(self, *items, scale=1):
        self.items, self.scale = list(items), scale
    def __len__(self):
        return len(self.items)
    def __getitem__(self, index):
        return self.items[index]
    def __setitem__(self, index, value):
        self.items[index] = value
    def __call__(self, value):
        return value + self.scale
    def __getattr__(self, name):
        return len(name)
    @classmethod
    def of(cls, value):
        return cls(value, 1, 2)
    @staticmethod
    def pair(value):
        return value, 1
class Row(list):
    pass
def adder(total):
    def add(value):
        nonlocal total
        total = total + value
        return total
    return add
def echo(value):
    while True:
        value = yield value
class Guard:
    def __init__(self, swallows):
        self.swallows = swallows
    def __enter__(self):
        return len(log) & 3
    def __exit__(self, kind, error, traceback):
        log.append(kind and kind.__name__)
        return self.swallows
"""

SMALL = ["0", "1", "2", "3", "5", "7", "-1", "-2", "10", "63", "255"]
EDGES = [
    str(sign * ((1 << bits) + step)) for sign in (1, -1) for bits in (31, 32, 53, 62, 63, 64) for step in (-1, 0, 1)
]
FLOATS = ["0.5", "-1.5", "2.0", "0.0", "-0.0", "0.1", "1e-50", "3e38", "1e100", "1e308", "9007199254740993.0"]
FIELDS = ["x", "y", "x", "y", "z", "k"]
ERRORS = ["Exception", "ArithmeticError", "Failure", "(TypeError, LookupError)", "(AttributeError, NameError)"]
COMPARISONS = ["<", "<=", "==", "!=", ">", ">="]
#: The most work, in expressions evaluated, that one call of a function may do.
BUDGET = 250


class Program:
    """The text of one program. `$` stands for the seed."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed).random
        self.lines: list[str] = []
        self.ticks = self.pick([12, 25, 60, 150])
        # How often a constant is not a small int. Calm programs stay on the fast paths for long.
        self.wildness = self.pick([0.0, 0.03, 0.1, 0.3])
        self.float_share = self.pick([0.0, 0.0, 0.1, 0.6])
        self.functions: list[tuple[str, int]] = []
        self.generators: list[tuple[str, int]] = []
        self.method_cost = 0
        # The function being written: its cost so far, how often the current statement runs, and what is around it.
        self.cost, self.repeats, self.loops, self.yields = 0, 1, 0, False

    def pick(self, choices):
        return choices[int(self.random() * len(choices))]

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def affords(self, cost: int) -> bool:
        if self.cost + cost * self.repeats > BUDGET:
            return False
        self.cost += cost * self.repeats
        return True

    def constant(self) -> str:
        if self.chance(self.wildness):
            return f"({self.pick(self.pick([EDGES, EDGES, FLOATS, ['True', 'False']]))})"
        return f"({self.pick(FLOATS[:6] if self.chance(self.float_share) else SMALL)})"

    def surprise(self) -> str:
        return self.pick(self.pick([EDGES, EDGES, FLOATS, FLOATS, SMALL, ["None", "True", "N$(3)", "N$(0.5)"]]))

    def variable(self) -> str:
        return self.pick("abcd")

    def target(self) -> str:
        """A place that outlives the call."""
        return self.pick(
            [
                f"o.{self.pick(FIELDS)}",
                f"o.{self.pick(FIELDS)}",
                "G$",
                f"{self.pick('LLM')}$[{self.index()}]",
                "D$[t & 3]",
            ]
        )

    def index(self) -> str:
        return self.pick(["0", "1", "-1", "t % 3", "t & 1", "-2", "t % 3", self.pick(["t % 5", "2", "True"])])

    def atom(self) -> str:
        roll = self.random()
        if roll < 0.55:
            return self.pick("abcdt")
        return self.constant() if roll < 0.8 else self.pick([self.target(), self.target(), "K$", "o.p", "A$.k"])

    def number(self, depth: int = 2) -> str:
        self.cost += self.repeats
        if depth == 0 or self.chance(0.2):
            return self.atom()
        roll, left = self.random(), self.number(depth - 1)
        if roll < 0.35:
            return f"({left} {self.pick('++-')} {self.number(depth - 1)})"
        if roll < 0.45:
            return f"({left} {self.pick(['*', '*', '/', '//', '%'])} {self.constant()})"
        if roll < 0.52:
            return f"tame({left} {self.pick(['*', '*', '/', '//', '%'])} {self.number(depth - 1)})"
        if roll < 0.62 and self.chance(1 - self.float_share):
            shift = self.pick(["1", "3", "31", "32", "62", "63", "64", "(t & 7)", "t", "(t - 5)"])
            bitwise = f"{self.pick('&|^')} {self.number(depth - 1)}"
            return self.pick([f"({left} {bitwise})", f"({left} >> {shift})", f"tame({left} << {shift})", f"(~{left})"])
        if roll < 0.7:
            other = self.atom()
            return self.pick(
                [
                    f"({left} if {self.condition(depth - 1)} else {other})",
                    f"({left} or {other})",
                    f"({left} and {other})",
                ]
            )
        return self.call(left) if roll < 0.85 else self.builtin(left)

    def call(self, argument: str) -> str:
        if self.method_cost and self.chance(0.5) and self.affords(self.method_cost):
            return f"{self.pick(['o', 'o', 'O$[t % 3]', 'A$(b, t)', 'B$(t, c)'])}.m(t, {argument})"
        if self.functions:
            name, cost = self.pick(self.functions)
            if self.affords(cost):
                other = self.atom()
                rest = self.pick(
                    [
                        f"{argument}, {other}",
                        f"{argument}, {other}",
                        argument,
                        f"b={other}, a={argument}",
                        f"*({argument}, {other})",
                    ]
                )
                return f"{name}({self.pick(['o', 'o', 'O$[t & 1]'])}, t, {rest})"
        return f"note({argument})"

    def builtin(self, argument: str) -> str:
        other = self.atom()
        if self.chance(0.2) and self.affords(10):
            consumer = self.pick(["sum", "sum", "min", "max", "any", "all"])
            element = f"e {self.pick('+-')} {self.variable()}"
            return f"{consumer}({element} for e in {self.iterable()}{self.pick(['', ' if e'])})"
        if self.chance(0.4):
            return self.container_use(argument, other)
        return self.pick(
            [
                f"(-{argument})",
                f"abs({argument})",
                f"int({argument})",
                f"float({argument})",
                f"min({argument}, {other})",
                f"max({other}, {argument})",
                f"tame({argument} ** 2)",
                f"divmod({argument}, {self.constant()})[t & 1]",
                f"({argument}, {other})[t & 1]",
                f"[{argument}, {other}, t][{self.index()}]",
                f"(len(L$) + {argument})",
                f"len(f'{{tame({argument})}}')",
                f"D$.get(t & 7, {argument})",
                f"A$({argument}, {other}).{self.pick('xyp')}",
                f"(N$({argument}) + {other}).v",
                f"(lambda e: e + {self.variable()})({argument})",
                f"({argument} {self.pick(COMPARISONS)} {other})",
                f"({self.variable()} := {argument})",
                f"R$(t % 5, {argument})",
            ]
        )

    def container_use(self, argument: str, other: str) -> str:
        """A number that has been through text, a container or an object that may or may not escape."""
        index = self.index()
        return self.pick(
            [
                f"math.{self.pick(['sqrt', 'floor', 'fabs', 'sin', 'exp', 'log'])}({argument})",
                f"ord(T$[{self.pick([index, argument])}])",
                f"(T$[{index}] {self.pick(COMPARISONS)} 'b')",
                f"len(T$[t % 4:] + chr({argument} & 255))",
                f"T$.{self.pick(['find', 'count', 'startswith'])}(T$[{index}])",
                f"L$[{argument}]",
                f"len(L$[{self.pick([argument, index])}:])",
                f"bool({argument})",
                f"(type({argument}) is type({other}))",
                f"Box({argument}, {other}, 3)[{index}]",
                f"Box.of({argument})[{index}]",
                f"Box.pair({argument})[t & 1]",
                f"Box(scale={argument})({other})",
                f"(Box().long + len(M$) + bool(M$) + {argument})",
                f"(escaped := A$({argument}, t), O$.__setitem__(1, escaped), escaped.x)[2]",
                f"adder({argument})({other})",
                f"tame(C$({argument}))",
                f"E$.send({argument})",
                f"next(iter(({argument}, t)))",
                f"next({self.pick(['iter', 'reversed'])}(L$), {argument})",
                f"{{1: {argument}, 2: {other}}}[1 + (t & 1)]",
                f"[{argument}, {other}].pop()",
                f"([{argument}] * 2 + L$)[{index}]",
                f"(t & 3 in {self.pick(['D$', 'L$', 'M$', '{1, 2}', 'range(2)'])})",
                f"slice({argument}, {other}).{self.pick(['start', 'stop'])}",
                f"(lambda *rest, k=t: rest[-1] + k)({argument}, {other})",
            ]
        )

    def sequence(self) -> str:
        """Something with three numbers in it."""
        arrays = ["array.array('d', [1, 2, 3])", "array.array('q', [1, 2, 3])", "array.array('B', [1, 2, 3])"]
        return self.pick(
            arrays + ["[0.5, 1.5, 2.5]", "[1, 2, 3]", "Row([1, 2, 3])", "Box(1, 2, 3)", "bytearray(b'abc')"]
        )

    def condition(self, depth: int = 1) -> str:
        roll = self.random()
        if roll < 0.3:
            return self.pick([f"t % {self.pick('237')} == 1", f"t > {self.tick()}", f"t == {self.tick()}"])
        if roll < 0.7:
            return f"{self.number(depth)} {self.pick(COMPARISONS)} {self.number(depth)}"
        if roll < 0.8 and depth:
            return f"({self.condition(0)} {self.pick(['and', 'or', 'and not'])} {self.condition(0)})"
        atom = self.atom()
        tests = [
            atom,
            f"not {atom}",
            f"{self.variable()} is None",
            f"{atom} in (0, 1, 2.0, 7)",
            f"-3 < {atom} <= {self.atom()}",
        ]
        return self.pick(
            tests + [f"isinstance({atom}, {self.pick(['int', 'float'])})", "isinstance(o, B$)", "hasattr(o, 'z')"]
        )

    def tick(self) -> int:
        return int(self.random() * self.ticks)

    def iterable(self) -> str:
        if self.generators and self.chance(0.4):
            name, cost = self.pick(self.generators)
            if self.affords(cost):
                return f"{name}(o, t, {self.variable()})"
        edge = self.pick(EDGES)
        ranges = ["range(3)", "range(t % 4)", "range(4, 0, -2)", f"range({edge} - 1, {edge} + 2)"]
        return self.pick(
            ranges
            + [
                "L$[:3]",
                "L$[::-2]",
                "(a, b)",
                f"[t, {self.constant()}]",
                "[e + 1 for e in (t, a)]",
                "M$",
                "reversed(L$[:3])",
                "(e for e in (a, t))",
                "b'ab'",
            ]
        )

    def emit(self, depth: int, *lines: str) -> None:
        self.lines += ["    " * depth + line for line in lines]

    def block(self, depth: int, head: str) -> None:
        self.emit(depth, head)
        for _ in range(self.pick([1, 1, 2, 3])):
            self.statement(depth + 1)

    def loop(self, depth: int) -> None:
        first, second, count = self.variable(), self.variable(), f"n{depth}"
        head = self.pick(
            [f"for {first} in {self.iterable()}:"] * 3
            + [f"for {first}, {second} in {self.pick(['enumerate(', 'zip(L$, '])}{self.pick(['L$[:3]', 'range(3)'])}):"]
            + [f"while ({count} := {count} + 1) < 4 and {self.condition(0)}:"]
        )
        self.emit(depth, f"{count} = 0")
        self.repeats, self.loops = self.repeats * 3, self.loops + 1
        self.block(depth, head)
        self.repeats, self.loops = self.repeats // 3, self.loops - 1
        if self.chance(0.1):
            self.block(depth, "else:")

    def attempt(self, depth: int) -> None:
        self.block(depth, "try:")
        has_except = self.chance(0.8)
        if has_except:
            self.emit(depth, f"except {self.pick(ERRORS)} as error:", "    note(type(error).__name__)")
            self.statement(depth + 1)
        if not has_except or self.chance(0.2):
            # CPython closes an abandoned generator at once, so a generator's `finally` would run at another time.
            self.block(
                depth,
                "except Failure:" if self.yields else self.pick(["finally:", "finally:", "else:"][: 2 + has_except]),
            )

    def disturbance(self) -> str:
        """A change to something that compiled code may have taken for granted."""
        surprise, function = self.surprise(), self.pick(self.functions)[0] if self.functions else "f0_$"
        return self.pick(
            [
                f"{self.variable()} = {surprise}",
                f"{self.variable()} = {surprise}",
                f"{self.target()} = {surprise}",
                f"{self.target()} = {surprise}",
                f"K$ = {surprise}",
                f"{self.pick('AB')}$.k = {surprise}",
                f"{self.pick('AB')}$.m = lambda o, t, a: a - {self.constant()}",
                f"o.m = lambda t, a: {surprise}",
                f"B$.{self.pick('xyz')} = property(lambda o: {surprise}, lambda o, a: note(a))",
                f"N$.__add__ = lambda n, a: N$({self.constant()})",
                f"{function} = lambda o, t, a, b=1: note(a) + {self.constant()}",
                "abs = lambda a: -a",
                f"del o.{self.pick(FIELDS)}",
                f"del {self.pick([self.variable(), 'G$', 'B$.m', 'D$[1]'])}",
                "o.__dict__['y'] = 4",
                f"M$ = {self.sequence()}",
                f"T$ = {self.pick(['str()', 'chr(233) * 3', 'T$[::-1]'])}",
                f"o.__class__ = {self.pick('AB')}$",
                f"L$[:2] = [{surprise}, t]",
                f"L$.{self.pick([f'append({surprise})', 'pop()', 'reverse()'])}",
                f"o = {self.pick('AB')}$(a, {surprise})",
                f"O$[t % 3] = S$({surprise}, 2)",
            ]
        )

    def statement(self, depth: int) -> None:
        roll = self.random() * (1 if depth < 4 and self.cost < BUDGET else 0.62)
        if self.yields and self.chance(0.3):
            delegates = self.chance(0.2) and self.affords(20)
            self.emit(depth, f"yield from {self.iterable()}" if delegates else f"yield {self.number(1)}")
            self.cost += 15 * self.repeats
        elif roll < 0.2:
            self.emit(depth, f"{self.variable()} {self.pick(['=', '=', '+=', '-='])} {self.number()}")
        elif roll < 0.3:
            self.emit(
                depth, self.pick([f"{self.target()} = tame({self.number()})", f"{self.target()} += {self.constant()}"])
            )
        elif roll < 0.35:
            pair = self.pick(["{}, {}", "{}, {}", "[{}, {}][::-1]"]).format(self.number(1), self.number(1))
            self.emit(depth, f"{self.variable()}, {self.variable()} = {pair}")
        elif roll < 0.43:
            self.emit(depth, f"note({self.number()})")
        elif roll < 0.54:
            self.emit(depth, f"if t == {self.tick()}: {self.disturbance()}")
        elif roll < 0.62:
            exits = [f"return {self.number(1)}", "raise Failure(a)"] + ["break", "continue"] * self.loops
            self.emit(depth, f"if {self.condition()}: {self.pick(exits)}")
        elif roll < 0.75:
            self.block(depth, f"if {self.condition()}:")
            if self.chance(0.5):
                self.block(depth, "else:")
        elif roll < 0.88:
            self.loop(depth)
        elif roll < 0.97 or self.yields:
            self.attempt(depth)
        else:
            self.block(depth, f"with Guard({self.pick(['True', 'False'])}) as {self.variable()}:")

    def function(self, depth: int, head: str, first: str, statements: int) -> int:
        """Writes a function, and gives its cost."""
        self.cost = 5
        self.emit(depth, head, "    global G$, K$, M$, T$, f0_$, f1_$, f2_$, abs", f"    {first}")
        for _ in range(statements):
            self.statement(depth + 1)
        self.emit(depth + 1, f"yield {self.number(1)}" if self.yields else f"return {self.number()}")
        return self.cost

    def classes(self) -> None:
        self.emit(0, "class N$:", "    def __init__(self, v): self.v = v", "    def __repr__(self): return 'N'")
        self.emit(1, "def __add__(self, a): return N$(self.v + a) if type(a) is int else NotImplemented")
        self.emit(1, "def __radd__(self, a): return self.v", "def __lt__(self, a): return self.v < a")
        self.emit(0, "class A$:", f"    k = {self.constant()}", "    def __init__(self, x, y): self.x = x; self.y = y")
        self.emit(1, "@property", "def p(self): return self.x + self.k")
        cost = self.function(1, "def m(o, t, a):", f"b, c, d = o.x, t, {self.constant()}", self.pick([0, 0, 1, 2]))
        self.emit(0, "class B$(A$):", "    def __init__(self, x, y): self.z = 1; super().__init__(y, x)")
        self.emit(1, f"def m(self, t, a): return super().m(t, a) + {self.pick(['self.z', 't', 'K$'])}")
        self.emit(0, "class S$:", "    __slots__ = 'x', 'y'", "    k = p = 2", "    __init__, m = A$.__init__, A$.m")
        self.method_cost = cost + 5

    def write(self, seed: int) -> str:
        constants = [self.constant() for _ in range(5)]
        self.emit(0, "G$, K$, L$, D$ = {}, {}, [{}, {}, {}], {{0: 1, 1: 2, 2: 3, 3: 4}}".format(*constants))
        self.emit(0, f"M$, T$, C$, E$ = {self.sequence()}, 'abcab', adder(0), echo(0)", "next(E$)")
        self.emit(0, "def R$(n, a): return a if n == 0 else R$(n - 1, a + a) - 1")
        self.classes()
        self.emit(
            0, f"O$ = [A$(1, {self.constant()}), {self.pick('AAB')}$(2, 3), {self.pick('ABS')}$({self.constant()}, 4)]"
        )
        for index in range(self.pick([1, 2, 3])):
            self.yields = index < 2 and self.chance(0.25)
            name = f"{'g' if self.yields else 'f'}{index}_$"
            cost = self.function(
                0, f"def {name}(o, t, a, b={self.constant()}):", "c, d = t, b", self.pick([0, 1, 2, 4])
            )
            (self.generators if self.yields else self.functions).append((name, cost))
            self.yields = False

        self.cost = 0
        self.emit(0, "def main$(o, a, b, c, d):", "    global G$, K$, M$, T$, f0_$, f1_$, f2_$, abs")
        self.emit(1, f"for t in range({self.ticks}):", "    try:", f"        {self.variable()} = {self.call('t')}")
        for _ in range(self.pick([1, 2, 4])):
            self.statement(3)
        self.emit(3, "a, b, c, d = tame(a), tame(b), tame(c), tame(d)", f"note({self.variable()})")
        self.emit(2, "except Exception as error:", "    note(type(error).__name__)", "    a, b, c, d = t, 1, 2, 3")
        self.emit(0, f"note(main$(O$[0], 1, {self.constant()}, 2, {self.constant()}))")
        self.emit(0, f"print({seed}, log, L$, list(M$), D$, flush=True)", "log.clear()", "abs = None", "del abs")
        return f"# program {seed}\n" + "\n".join(self.lines).replace("$", str(seed)) + "\n"


def module(first_seed: int, count: int) -> str:
    return PRELUDE + "".join([Program(seed).write(seed) for seed in range(first_seed, first_seed + count)])


if __name__ == "__main__":
    print(module(int(sys.argv[1]), int(sys.argv[2])))
