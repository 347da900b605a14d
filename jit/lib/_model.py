"""The parts of the object model that no program needs to be fast. The runtime calls these by name."""

from __future__ import annotations

import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_ABSENT = object()


class mappingproxy:
    """A read-only view of a mapping."""

    __slots__ = ("_source",)
    __module__ = "builtins"

    def __init__(self, source: Any) -> None:
        self._source = source

    def _contents(self) -> Any:
        return self._source

    def __getitem__(self, key: object) -> Any:
        return self._source[key]

    def __contains__(self, key: object) -> bool:
        return key in self._source

    def get(self, key: object, default: object = None) -> Any:
        return self._source.get(key, default)

    def __iter__(self) -> Iterator[Any]:
        return iter(list(self._contents()))

    def __len__(self) -> int:
        return len(self._contents())

    def __eq__(self, other: Any) -> Any:
        return self._contents() == (other._contents() if isinstance(other, mappingproxy) else other)

    def __or__(self, other: Any) -> Any:
        return self._contents() | other

    def keys(self) -> Any:
        return self._contents().keys()

    def values(self) -> Any:
        return self._contents().values()

    def items(self) -> Any:
        return self._contents().items()

    def copy(self) -> Any:
        return self._contents().copy()

    def __str__(self) -> str:
        return str(self._contents())

    def __repr__(self) -> str:
        return f"mappingproxy({self._contents()!r})"


class ClassNamespace(mappingproxy):
    """A class's `__dict__`."""

    __slots__ = ()

    def _contents(self) -> Any:
        return _native.namespace(self._source)

    def __getitem__(self, key: object) -> Any:
        if (value := _native.variable(self._source, key, _ABSENT)) is _ABSENT:
            raise KeyError(key)
        return value

    def __contains__(self, key: object) -> bool:
        return _native.variable(self._source, key, _ABSENT) is not _ABSENT

    def get(self, key: object, default: object = None) -> Any:
        return _native.variable(self._source, key, default)


class Globals(ClassNamespace):
    """A module's `__dict__`. Its variables are not kept in a dict, so this is only a view of them."""

    __slots__ = ()

    def __setitem__(self, key: str, value: object) -> None:
        setattr(self._source, key, value)

    def __delitem__(self, key: str) -> None:
        self.pop(key)

    def pop(self, key: str, *default: object) -> Any:
        value = self.get(key, *default) if default else self[key]
        if key in self:
            delattr(self._source, key)
        return value

    def setdefault(self, key: str, default: object = None) -> Any:
        self[key] = self.get(key, default)
        return self[key]

    def update(self, *others: Any, **more: object) -> None:
        for key, value in dict(*others, **more).items():
            self[key] = value

    def __repr__(self) -> str:
        return str(self)


Globals.__name__ = Globals.__qualname__ = "dict"
Globals.__module__ = "builtins"
_views: dict[object, Globals] = {}


def globals_of(module: object) -> Globals:
    view = _views.get(module)
    if view is None:
        view = _views[module] = Globals(module)
    return view


def _show_type(value: Any) -> str:
    if value is ... or value is type(None):
        return "..." if value is ... else "None"
    if isinstance(value, list):
        return f"[{', '.join(map(_show_type, value))}]"
    if not isinstance(value, type):
        return repr(value)
    return value.__qualname__ if value.__module__ == "builtins" else f"{value.__module__}.{value.__qualname__}"


def unite(left: Any, right: Any) -> Any:
    """`int | str`"""
    members: list[Any] = []
    for side in left, right:
        if not (side is None or isinstance(side, (type, GenericAlias, TypeAliasType, Union))):
            return NotImplemented
        members += side.__args__ if isinstance(side, Union) else [type(None) if side is None else side]
    distinct = tuple(dict.fromkeys(members))
    return Union(distinct) if len(distinct) > 1 else distinct[0]


class Union:
    __module__ = "typing"

    def __init__(self, members: tuple[Any, ...]) -> None:
        self.__args__ = members

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, self.__args__)

    def __subclasscheck__(self, cls: type) -> bool:
        return issubclass(cls, self.__args__)

    def __or__(self, other: object) -> Any:
        return unite(self, other)

    def __ror__(self, other: object) -> Any:
        return unite(other, self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Union) and set(self.__args__) == set(other.__args__)

    def __hash__(self) -> int:
        return hash(frozenset(self.__args__))

    def __repr__(self) -> str:
        return " | ".join(map(_show_type, self.__args__))


class GenericAlias:
    """`list[int]`"""

    __module__ = "types"
    __or__, __ror__ = Union.__or__, Union.__ror__

    def __init__(self, origin: Any, arguments: Any) -> None:
        self.__origin__ = origin
        self.__args__ = arguments if isinstance(arguments, tuple) else (arguments,)

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        return self.__origin__(*arguments, **keywords)

    def __mro_entries__(self, bases: object) -> tuple[Any]:
        return (self.__origin__,)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__origin__, name)

    def __getitem__(self, arguments: object) -> Any:
        _native.unsupported("substituting type variables")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GenericAlias) and (self.__origin__, self.__args__) == (
            other.__origin__,
            other.__args__,
        )

    def __hash__(self) -> int:
        return hash((self.__origin__, self.__args__))

    def __repr__(self) -> str:
        return f"{_show_type(self.__origin__)}[{', '.join(map(_show_type, self.__args__)) or '()'}]"


def subscript_class(cls: type, arguments: object) -> GenericAlias:
    """The `__class_getitem__` of a class with type parameters."""
    return GenericAlias(cls, arguments)


class TypeAliasType:
    """What the `type` statement binds. It is for annotations, so its value is never worked out."""

    __module__ = "typing"

    def __init__(self, name: str) -> None:
        self.__name__ = name

    @property
    def __value__(self) -> object:
        _native.unsupported("the value of a type alias")

    def __getitem__(self, arguments: object) -> GenericAlias:
        return GenericAlias(self, arguments)

    def __repr__(self) -> str:
        return self.__name__


class SimpleNamespace:
    __module__ = "types"

    def __init__(self, initial: Any = (), /, **attributes: object) -> None:
        for name, value in dict(initial, **attributes).items():
            setattr(self, name, value)

    def __eq__(self, other: object) -> bool:
        return vars(self) == vars(other) if isinstance(other, SimpleNamespace) else NotImplemented

    def __repr__(self) -> str:
        name = "namespace" if type(self) is SimpleNamespace else type(self).__name__
        return f"{name}({', '.join([f'{key}={value!r}' for key, value in vars(self).items()])})"


def reject_abstract(cls: Any) -> None:
    names = sorted(cls.__abstractmethods__)
    methods = f"method{'s' * (len(names) > 1)} {', '.join(map(repr, names))}"
    raise TypeError(f"Can't instantiate abstract class {cls.__name__} without an implementation for abstract {methods}")


def describe_syntax_error(error: SyntaxError) -> str:
    return f"{error.msg} ({str(error.filename).rpartition('/')[2]}, line {error.lineno})"


def describe_unicode_error(error: Any) -> str:
    is_decoding = isinstance(error, UnicodeDecodeError)
    if error.end != error.start + 1:
        culprit = f"{'bytes' if is_decoding else 'characters'} in position {error.start}-{error.end - 1}"
    elif is_decoding:
        culprit = f"byte {error.object[error.start]:#04x} in position {error.start}"
    else:
        culprit = f"character {error.object[error.start]!a} in position {error.start}"
    return f"'{error.encoding}' codec can't {'decode' if is_decoding else 'encode'} {culprit}: {error.reason}"


def _record(name: str, **fields: object) -> object:
    """A tuple with named items, like those in `sys`."""
    text = f"sys.{name}({', '.join([f'{key}={value!r}' for key, value in fields.items()])})"
    return type(name, (tuple,), {**fields, "__module__": "sys", "__repr__": lambda self: text})(fields.values())


def define_system_details() -> None:
    """Makes the attributes of `sys` that few programs use, but for any that the program has set."""
    import sys

    version = _record("version_info", major=3, minor=14, micro=0, releaselevel="final", serial=0)
    details = {
        "version_info": version,
        "version": "3.14.0 (jitscope)",
        "hexversion": 0x030E00F0,
        "implementation": SimpleNamespace(name="jitscope", version=version),
        "platform": "linux",
        "byteorder": "little",
        "maxunicode": 0x10FFFF,
        "getdefaultencoding": lambda: "utf-8",
        "float_info": _record(
            "float_info",
            max=1.7976931348623157e308,
            max_exp=1024,
            max_10_exp=308,
            min=2.0**-1022,
            min_exp=-1021,
            min_10_exp=-307,
            dig=15,
            mant_dig=53,
            epsilon=2.0**-52,
            radix=2,
            rounds=1,
        ),
    }
    for name, value in details.items():
        vars(sys).setdefault(name, value)
