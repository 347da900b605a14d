"""Enumerations and flags. Members are plain class attributes, which compiled code treats as constants."""

from __future__ import annotations

from _model import mappingproxy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

__all__ = ["Enum", "EnumMeta", "EnumType", "Flag", "IntEnum", "IntFlag", "ReprEnum", "StrEnum", "auto", "unique"]


class auto:
    value: Any = None


class member:
    def __init__(self, value: object) -> None:
        self.value = value


class nonmember:
    def __init__(self, value: object) -> None:
        self.value = value


class _Body(dict):  # type: ignore[type-arg]
    """The namespace of an enumeration's class statement, which numbers each `auto()` as it is assigned."""

    def __init__(self, name: str, bases: tuple[Any, ...]) -> None:
        self.private_prefix = f"_{name}__"
        self.next_value: Any = getattr(bases[-1], "_generate_next_value_", None) if bases else None
        self.start = 1
        self.members: dict[str, Any] = {}

    def resolve(self, name: str, value: Any) -> Any:
        if not isinstance(value, auto):
            return value
        return self.next_value(name, self.start, len(self.members), list(self.members.values()))

    def __setitem__(self, name: str, value: Any) -> None:
        if name in self.members:
            raise TypeError(f"{name!r} already defined as {self[name]!r}")
        ignored = self.get("_ignore_", ())
        if name == "_generate_next_value_":
            self.next_value = value
        elif isinstance(value, nonmember):
            value = value.value
        elif not (
            (len(name) > 2 and name[0] == "_" == name[-1])
            or name.startswith(self.private_prefix)
            or name in (ignored.replace(",", " ").split() if isinstance(ignored, str) else ignored)
            or any(hasattr(type(value), method) for method in ("__get__", "__set__", "__delete__"))
            or (isinstance(value, type) and value.__qualname__ == f"{self.get('__qualname__')}.{name}")
        ):
            value = self.resolve(name, value.value if isinstance(value, member) else value)
            if type(value) is tuple:
                value = tuple([self.resolve(name, part) for part in value])
            self.members[name] = value
        super().__setitem__(name, value)


class _Shadowed:
    """A member called `name` or `value`: the class gives the member, and members keep their own attribute."""

    def __init__(self, member: object, inherited: property) -> None:
        self.member, self.inherited = member, inherited

    def __get__(self, instance: object, owner: type) -> Any:
        return self.member if instance is None else self.inherited.__get__(instance)


def _data_type(cls: Any) -> Any:
    """The class outside the enumerations that makes the members."""
    makers = [
        base for base in cls.__mro__[:-1] if not isinstance(base, EnumType) and base.__new__ is not object.__new__
    ]
    return makers[0] if makers else object


def _add_member(cls: Any, name: str, value: Any) -> None:
    arguments = value if isinstance(value, tuple) and cls._member_type_ is not tuple else (value,)
    if cls._new_member_ is object.__new__:
        new = object.__new__(cls)
    else:
        new = cls._new_member_(cls, *arguments)
    if not hasattr(new, "_value_"):
        new._value_ = value if cls._member_type_ is object else cls._member_type_(*arguments)
    new._name_ = name
    if cls.__init__ is not object.__init__:
        new.__init__(*arguments)
    new = _find(cls, new._value_, new)
    if new._name_ == name and not (issubclass(cls, Flag) and new._value_.bit_count() != 1):
        cls._member_names_.append(name)
    inherited = getattr(cls, name, None)
    type.__setattr__(cls, name, _Shadowed(new, inherited) if isinstance(inherited, property) else new)
    cls._member_map_[name] = new
    if type(new._value_).__hash__ is not None:
        cls._value2member_map_.setdefault(new._value_, new)


def _find(cls: Any, value: object, default: Any) -> Any:
    try:
        return cls._value2member_map_.get(value, default)
    except TypeError:
        return next((known for known in cls._member_map_.values() if known._value_ == value), default)


def _look_up(cls: Any, value: object) -> Any:
    found = value if type(value) is cls else _find(cls, value, None)
    if found is None:
        found = cls._missing_(value)
        if found is None:
            raise ValueError(f"{value!r} is not a valid {cls.__qualname__}")
    return found


class EnumType(type):
    _member_map_: dict[str, Any]
    _member_names_: list[str]

    @classmethod
    def __prepare__(mcs, name: str, bases: tuple[type, ...], /, **keywords: Any) -> _Body:
        for base in bases:
            if isinstance(base, EnumType) and base._member_names_:
                raise TypeError(f"<enum {name!r}> cannot extend {base!r}")
        return _Body(name, bases)

    def __new__(mcs, name: str, bases: tuple[Any, ...], body: Any, **keywords: Any) -> Any:
        namespace = {key: value for key, value in body.items() if key not in body.members}
        own_new = namespace.pop("__new__", None)
        namespace.update(_member_map_={}, _member_names_=[], _value2member_map_={})
        cls: Any = super().__new__(mcs, name, bases, namespace, **keywords)
        cls._member_type_ = _data_type(cls)
        if own_new is not None:
            cls._custom_new_ = staticmethod(own_new)
        cls._new_member_ = staticmethod(getattr(cls, "_custom_new_", cls._member_type_.__new__))
        # A data type that comes first among the bases does not decide how members print.
        for method in ("__repr__", "__str__", "__format__"):
            if bases and method not in namespace and getattr(cls, method) is getattr(cls._member_type_, method):
                setattr(cls, method, getattr(bases[-1], method))
        for key, value in body.members.items():
            _add_member(cls, key, value)
        return cls

    def __call__(cls, value: Any, *more: Any, **keywords: Any) -> Any:
        if cls._member_map_:
            return _look_up(cls, (value, *more) if more else value)
        if not more and "names" not in keywords:
            raise TypeError(f"{cls} has no members; specify `names=()` if you meant to create a new, empty, enum")
        return cls._create_(value, *more, **keywords)

    def _create_(cls, name: str, names: Any, *, module: Any = None, type: Any = None, start: int = 1) -> Any:
        bases = (cls,) if type is None else (type, cls)
        body = _Body(name, bases)
        body.start = start
        if isinstance(names, str):
            names = names.replace(",", " ").split()
        for item in names.items() if isinstance(names, dict) else names:
            key, value = (item, auto()) if isinstance(item, str) else item
            body[key] = value
        if module is not None:
            body["__module__"] = module
        return cls.__class__(name, bases, body)

    def __bool__(cls) -> bool:
        return True

    def __len__(cls) -> int:
        return len(cls._member_names_)

    def __iter__(cls) -> Iterator[Any]:
        return (cls._member_map_[name] for name in cls._member_names_)

    def __reversed__(cls) -> Iterator[Any]:
        return (cls._member_map_[name] for name in reversed(cls._member_names_))

    def __contains__(cls, value: object) -> bool:
        return isinstance(value, cls) or _find(cls, value, None) is not None

    def __getitem__(cls, name: str) -> Any:
        return cls._member_map_[name]

    def __setattr__(cls, name: str, value: object) -> None:
        if name in cls._member_map_:
            raise AttributeError(f"cannot reassign member {name!r}")
        super().__setattr__(name, value)

    def __delattr__(cls, name: str) -> None:
        if name in cls._member_map_:
            raise AttributeError(f"{cls.__name__!r} cannot delete member {name!r}.")
        super().__delattr__(name)

    def __repr__(cls) -> str:
        return f"<{'flag' if issubclass(cls, Flag) else 'enum'} {cls.__name__!r}>"

    @property
    def __members__(cls) -> mappingproxy:
        return mappingproxy(cls._member_map_)


EnumMeta = EnumType


class Enum(metaclass=EnumType):
    _name_: Any
    _value_: Any

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[Any]) -> Any:
        return max(last_values) + 1 if last_values else start

    @classmethod
    def _missing_(cls, value: Any) -> Any:
        return None

    @property
    def name(self) -> Any:
        return self._name_

    @property
    def value(self) -> Any:
        return self._value_

    def __repr__(self) -> str:
        return f"<{type(self).__name__}.{self._name_}: {self._value_!r}>"

    def __str__(self) -> str:
        return f"{type(self).__name__}.{self._name_}"

    def __format__(self, specification: str) -> str:
        return format(str(self), specification)

    def __copy__(self) -> Enum:
        return self

    def __deepcopy__(self, memo: object) -> Enum:
        return self


class ReprEnum(Enum):
    def __str__(self) -> str:
        return str(self._value_)

    def __format__(self, specification: str) -> str:
        return format(self._value_, specification)


class IntEnum(int, ReprEnum):
    pass


class StrEnum(str, ReprEnum):
    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[Any]) -> Any:
        return name.lower()


def _mask(cls: Any) -> int:
    mask = 0
    for known in cls._member_map_.values():
        mask |= known._value_
    return mask


def _combine(flag: Any, other: Any, operation: Any) -> Any:
    if isinstance(other, type(flag)):
        other = other._value_
    elif not (isinstance(flag, int) and isinstance(other, int)):
        return NotImplemented
    return _look_up(type(flag), operation(flag._value_, other))


class Flag(Enum):
    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[Any]) -> Any:
        return 1 << max(last_values).bit_length() if last_values else start

    @classmethod
    def _missing_(cls: Any, value: Any) -> Any:
        if not isinstance(value, int):
            return None
        mask, keeps_unknown_bits = _mask(cls), issubclass(cls, int)
        if value < 0:
            return _look_up(cls, value + (1 << max(mask.bit_length(), value.bit_length())))
        if value & ~mask and not keeps_unknown_bits:
            width = max(mask.bit_length(), value.bit_length())
            raise ValueError(
                f"{cls!r} invalid value {value}\n    given 0b0 {value:0{width}b}\n  allowed 0b0 {mask:0{width}b}"
            )
        combination = int.__new__(cls, value) if keeps_unknown_bits else object.__new__(cls)
        combination._value_ = value
        names = [part._name_ for part in combination]
        combination._name_ = "|".join(names + [str(value & ~mask)] * bool(value & ~mask)) if names else None
        cls._value2member_map_[value] = combination
        return combination

    def __iter__(self) -> Iterator[Any]:
        return (part for part in type(self) if part._value_ & self._value_)

    def __len__(self) -> Any:
        return self._value_.bit_count()

    def __bool__(self) -> bool:
        return bool(self._value_)

    def __contains__(self, other: Any) -> Any:
        if not isinstance(other, type(self)):
            names = f"{type(other).__qualname__!r} and {type(self).__qualname__!r}"
            raise TypeError(f"unsupported operand type(s) for 'in': {names}")
        return other._value_ & self._value_ == other._value_

    def __repr__(self) -> str:
        name = "" if self._name_ is None else "." + self._name_
        return f"<{type(self).__name__}{name}: {self._value_!r}>"

    def __str__(self) -> str:
        return f"{type(self).__name__}({self._value_!r})" if self._name_ is None else super().__str__()

    def __or__(self, other: Any) -> Any:
        return _combine(self, other, int.__or__)

    def __and__(self, other: Any) -> Any:
        return _combine(self, other, int.__and__)

    def __xor__(self, other: Any) -> Any:
        return _combine(self, other, int.__xor__)

    def __invert__(self) -> Any:
        return _look_up(type(self), ~self._value_ if isinstance(self, int) else _mask(type(self)) & ~self._value_)

    __ror__, __rand__, __rxor__ = __or__, __and__, __xor__


class IntFlag(int, ReprEnum, Flag):
    __repr__, __str__, __format__ = Flag.__repr__, ReprEnum.__str__, ReprEnum.__format__
    __or__ = __ror__ = Flag.__or__
    __and__ = __rand__ = Flag.__and__
    __xor__ = __rxor__ = Flag.__xor__
    __invert__ = Flag.__invert__


def unique(cls: Any) -> Any:
    aliases = [f"{name} -> {known._name_}" for name, known in cls._member_map_.items() if name != known._name_]
    if aliases:
        raise ValueError(f"duplicate values found in {cls!r}: {', '.join(aliases)}")
    return cls
