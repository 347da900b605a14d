"""Enough of `typing` for annotated programs to run. Types can be combined, but not inspected."""

from __future__ import annotations

from _native import unsupported as _unsupported

TYPE_CHECKING = False


class _Form:
    def __getitem__(self, parameters: object) -> _Form:
        return self

    __or__ = __ror__ = __getitem__

    def __repr__(self) -> str:
        _unsupported("inspecting a type from `typing`")

    def __mro_entries__(self, bases: object) -> object:
        _unsupported("deriving from a type from `typing`")

    def __instancecheck__(self, instance: object) -> bool:
        _unsupported("isinstance with a type from `typing`")


Any = Annotated = ClassVar = Final = Literal = Never = NoReturn = Optional = Self = TypeAlias = Union = _Form()
Callable = Collection = Generator = Hashable = Iterable = Iterator = Mapping = MutableMapping = Any
MutableSequence = Sequence = Sized = IO = BinaryIO = TextIO = AnyStr = Any
Counter = DefaultDict = Deque = Dict = FrozenSet = List = OrderedDict = Set = Tuple = Type = Any
AbstractSet = Container = ItemsView = KeysView = MutableSet = Reversible = ValuesView = ChainMap = Any
Concatenate = LiteralString = NotRequired = ReadOnly = Required = TypeGuard = TypeIs = Unpack = Any
SupportsAbs = SupportsFloat = SupportsIndex = SupportsInt = Any


class TypeVar(_Form):
    def __init__(self, name: str, *constraints: object, **options: object) -> None:
        self.__name__ = name

    def __repr__(self) -> str:
        return "~" + self.__name__


class ParamSpec(TypeVar):
    args = kwargs = Any


class Generic:
    __slots__ = ()

    def __class_getitem__(cls, parameters: object) -> object:
        return cls


class Protocol(Generic):
    __slots__ = ()


def _unchanged(value: object, /) -> object:
    return value


final = overload = override = no_type_check = _unchanged


def cast(typ: object, val: object) -> object:
    return val


def assert_never(arg: object, /) -> None:
    raise AssertionError(f"Expected code to be unreachable, but got: {arg!r}")


def NewType(name: str, tp: object) -> object:
    return _unchanged


class _NamedTupleMaker(type):
    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, object]) -> _NamedTupleMaker:
        if not bases:
            return super().__new__(cls, name, bases, body)
        fields: list[str] = [field for field, _ in body.get("__annotated__", ())]  # type: ignore[attr-defined]
        made = cls._make(name, fields, [body[field] for field in fields if field in body])
        for attribute, value in body.items():
            if attribute not in (*fields, "__qualname__", "__classcell__") and (attribute != "__doc__" or value):
                setattr(made, attribute, value)
        return made

    def __call__(cls, name: str, fields: list[tuple[str, object]], /) -> object:
        return cls._make(name, [field for field, _ in fields], [])

    @staticmethod
    def _make(name: str, fields: list[str], defaults: list[object]) -> _NamedTupleMaker:
        import collections

        return collections.namedtuple(name, fields, defaults=defaults)  # type: ignore[return-value]


class NamedTuple(metaclass=_NamedTupleMaker):
    pass


class _TypedDictMaker(type):
    def __new__(
        cls, name: str, bases: tuple[type, ...], body: dict[str, object], total: bool = True
    ) -> _TypedDictMaker:
        return super().__new__(cls, name, bases, body)

    def __call__(cls, /, *args: object, **items: object) -> object:
        return _TypedDictMaker(str(args[0]), (cls,), {}) if cls is TypedDict else dict(*args, **items)

    def __instancecheck__(cls, other: object) -> bool:
        raise TypeError("TypedDict does not support instance and class checks")

    __subclasscheck__ = __instancecheck__

    def __getattr__(cls, name: str) -> object:
        if name in ("__required_keys__", "__optional_keys__", "__total__"):
            _unsupported("inspecting a TypedDict")
        raise AttributeError(f"type object {cls.__name__!r} has no attribute {name!r}")


class TypedDict(metaclass=_TypedDictMaker):
    pass
