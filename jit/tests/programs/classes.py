"""Method order, descriptors, metaclasses, operators and subclasses of builtins."""
from abc import ABC, abstractmethod
from enum import Enum, Flag, IntEnum, auto


def attempt(*calls):
    for call in calls:
        try:
            print(call())
        except Exception as error:
            print(f"{type(error).__name__}: {error}")


class Base:
    def who(self):
        return ["Base"]

    def __init_subclass__(cls, tag=None):
        cls.tag = tag


class Left(Base):
    def who(self):
        return ["Left"] + super().who()


class Right(Base, tag="r"):
    def who(self):
        return ["Right"] + super().who()


class Both(Left, Right):
    @classmethod
    def make(cls):
        return cls()


attempt(Both.make().who, Both.mro, lambda: (Right.tag, Both.tag), lambda: type("Bad", (Base, Left), {}))


class Checked:
    def __set_name__(self, owner, name):
        self.name = "_" + name

    def __get__(self, instance, owner):
        return self if instance is None else getattr(instance, self.name, "unset")

    def __set__(self, instance, value):
        setattr(instance, self.name, int(value))


class Record:
    size = Checked()

    @property
    def double(self):
        return self.size * 2

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return name.upper()


record = Record()
attempt(lambda: record.size, lambda: setattr(record, "size", "4"), lambda: (record.double, record.other))
attempt(lambda: setattr(record, "double", 1), lambda: vars(record), lambda: delattr(record, "nothing"))
record.__dict__["added"] = 1
record.later = 2
del record._size
attempt(lambda: (record.added, record.size, record.__dict__))


class Slim:
    __slots__ = ("a", "__b")

    def __init__(self):
        self.__b = 2


slim = Slim()
attempt(lambda: slim.a, lambda: setattr(slim, "c", 1), lambda: slim._Slim__b, lambda: hasattr(slim, "__dict__"))

wide = Base()
for index in range(700):
    setattr(wide, f"field{index}", index)
wide.__class__ = Left
print(wide.field3, wide.field699, len(vars(wide)), wide.who())


class Registry(type):
    made = []

    def __new__(mcs, name, bases, namespace, **keywords):
        mcs.made.append((name, keywords))
        return super().__new__(mcs, name, bases, namespace)

    def __call__(cls, *arguments):
        return ("called", super().__call__(*arguments).value)

    def __getitem__(cls, key):
        return key * 2


class Plugin(metaclass=Registry, colour="red"):
    def __init__(self, value):
        self.value = value


attempt(lambda: (Registry.made, Plugin(3), Plugin[4], type(Plugin)), lambda: Base(1), lambda: Base.missing)


class Money:
    def __init__(self, amount):
        self.amount = amount

    def __add__(self, other):
        return Money(self.amount + other.amount) if isinstance(other, Money) else NotImplemented

    def __radd__(self, other):
        return Money(self.amount + other)

    def __eq__(self, other):
        return self.amount == other

    def __lt__(self, other):
        return self.amount < other

    def __repr__(self):
        return f"Money({self.amount})"


class Coin(Money):
    def __radd__(self, other):
        return "reflected first"


one = Money(1)
attempt(lambda: (one + one, 2 + one, one + Coin(1), 1 == one, one != 1, 2 > one, sum([one, one])))
attempt(lambda: one + 1, lambda: one <= 1, lambda: -one, lambda: hash(one), lambda: one[0], lambda: 1 in one)


class Stack(list):
    def top(self):
        return self[-1]


class Tally(dict):
    def __missing__(self, key):
        return 0


class Even(int):
    def __new__(cls, value):
        return super().__new__(cls, value * 2)


class Problem(KeyError):
    def __init__(self, code):
        super().__init__("problem", code)
        self.code = code


stack, tally = Stack([1]), Tally(a=1)
stack += [2]
tally["b"] += 5
print(stack.top(), type(stack).__name__, stack + [3], tally, Even(2) + 0.5, [0] * Even(1), repr(Problem(4)))


class Shape(ABC):
    @abstractmethod
    def area(self): ...


class Square(Shape):
    def area(self):
        return 4


attempt(Shape, lambda: Square().area(), lambda: isinstance((), Shape), lambda: isinstance((), Shape.register(tuple) and Shape))


class Colour(Enum):
    RED = auto()
    GREEN = auto()
    CRIMSON = 1


class Level(IntEnum):
    LOW = 1
    HIGH = 2


class Mode(Flag):
    READ = auto()
    WRITE = auto()


attempt(lambda: (list(Colour), Colour(2), Colour["CRIMSON"].name, f"{Colour.RED} {Level.HIGH:03} {Level.LOW}"))
attempt(lambda: (Level.LOW + 1 == Level.HIGH, Mode.READ | Mode.WRITE, ~Mode.READ, Mode(0)), lambda: Colour(9))
attempt(lambda: list(Enum("Pet", "CAT DOG")), lambda: (isinstance(1, int | None), list[int], dict[str, int]()))
