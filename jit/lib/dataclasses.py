"""Classes whose methods follow from their annotated fields."""

from __future__ import annotations

from _native import define as _define
from _native import unsupported as _unsupported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MISSING: Any = object()
_COMPARISONS = {"__eq__": "==", "__lt__": "<", "__le__": "<=", "__gt__": ">", "__ge__": ">="}


class FrozenInstanceError(AttributeError):
    pass


class KW_ONLY:
    """As an annotation: the fields that follow are given by keyword."""


class InitVar:
    """As an annotation: a parameter that goes to `__post_init__`, and is no field."""

    def __class_getitem__(cls, parameter: Any) -> Any:
        return cls


class Field:
    _is_stored = True

    def __init__(
        self,
        *,
        default: Any = MISSING,
        default_factory: Any = MISSING,
        init: bool = True,
        repr: bool = True,
        compare: bool = True,
        kw_only: Any = MISSING,
        metadata: Any = None,
    ) -> None:
        if default is not MISSING and default_factory is not MISSING:
            raise ValueError("cannot specify both default and default_factory")
        self.name, self.default, self.default_factory = "", default, default_factory
        self.init, self.repr, self.compare, self.kw_only, self.metadata = init, repr, compare, kw_only, metadata or {}

    @property
    def type(self) -> Any:
        _unsupported("the type of a dataclass's field")

    def _has_default(self) -> bool:
        return self.default is not MISSING or self.default_factory is not MISSING


field = Field


def _collect_fields(cls: Any, kw_only: bool) -> dict[str, Field]:
    found: dict[str, Field] = {}
    for base in reversed(cls.__mro__[1:]):
        found.update(getattr(base, "__dataclass_fields__", {}))
    for name, annotation in cls.__dict__.get("__annotated__", ()):
        marker = annotation.strip("'\"").partition("[")[0].rpartition(".")[2]
        kw_only = kw_only or marker == "KW_ONLY"
        if marker in ("ClassVar", "KW_ONLY"):
            continue
        default = getattr(cls, name, MISSING)
        found[name] = item = default if isinstance(default, Field) else Field(default=default)
        item.name, item.kw_only = name, kw_only if item.kw_only is MISSING else item.kw_only
        item._is_stored = marker != "InitVar"
        if item._is_stored and type(item.default).__hash__ is None:
            raise ValueError(
                f"mutable default {type(item.default)} for field {name} is not allowed: use default_factory"
            )
        if item is default:
            delattr(cls, name) if item.default is MISSING else setattr(cls, name, item.default)
    return found


def _method(cls: Any, name: str, parameters: str, body: str, names: dict[str, Any]) -> Any:
    method = _define(f"def method({parameters}): {body}", names).method
    method.__name__, method.__qualname__ = name, f"{cls.__qualname__}.{name}"
    return method


def _initialiser(cls: Any, items: list[Field], frozen: bool) -> Any:
    positional = [item for item in items if item.init and not item.kw_only]
    for before, item in zip(positional, positional[1:]):
        if before._has_default() and not item._has_default():
            raise TypeError(f"non-default argument {item.name!r} follows default argument {before.name!r}")
    names: dict[str, Any] = {"_MISSING": MISSING, "_store": object.__setattr__}
    parameters, body = {}, []
    for item in items:
        name = value = parameters[item.name] = item.name
        if item.default_factory is not MISSING:
            names[f"_make_{name}"], parameters[name] = item.default_factory, f"{name}=_MISSING"
            value = f"_make_{name}() if {name} is _MISSING else {name}" if item.init else f"_make_{name}()"
        elif item.default is not MISSING:
            names[f"_default_{name}"], parameters[name] = item.default, f"{name}=_default_{name}"
            value = name if item.init else f"_default_{name}"
        elif not item.init:
            continue
        if item._is_stored:
            body.append(f"_store(_self, {name!r}, {value})" if frozen else f"_self.{name} = {value}")
    passed = ", ".join([item.name for item in items if not item._is_stored])
    body.append(f"_self.__post_init__({passed})" if hasattr(cls, "__post_init__") else "pass")
    by_name = [parameters[item.name] for item in items if item.init and item.kw_only]
    signature = ["_self", *[parameters[item.name] for item in positional], *(["*"] if by_name else []), *by_name]
    return _method(cls, "__init__", ", ".join(signature), "; ".join(body), names)


def _representer(items: list[Field]) -> Any:
    being_shown: set[int] = set()

    def __repr__(self: Any) -> str:
        if id(self) in being_shown:
            return "..."
        being_shown.add(id(self))
        try:
            parts = [f"{item.name}={getattr(self, item.name)!r}" for item in items if item.repr]
        finally:
            being_shown.remove(id(self))
        return f"{type(self).__qualname__}({', '.join(parts)})"

    return __repr__


def _freeze(cls: Any) -> None:
    def guard(method: str, verb: str) -> None:
        def guarded(self: Any, name: str, *value: Any) -> None:
            if type(self) is cls or name in cls.__dataclass_fields__:
                raise FrozenInstanceError(f"cannot {verb} field {name!r}")
            getattr(super(cls, self), method)(name, *value)

        setattr(cls, method, guarded)

    guard("__setattr__", "assign to")
    guard("__delattr__", "delete")


def dataclass(
    cls: Any = None,
    /,
    *,
    init: bool = True,
    repr: bool = True,
    eq: bool = True,
    order: bool = False,
    unsafe_hash: bool = False,
    frozen: bool = False,
    kw_only: bool = False,
    slots: bool = False,
) -> Any:
    def decorate(cls: Any) -> Any:
        cls.__dataclass_fields__ = _collect_fields(cls, kw_only)
        parameters, items = list(cls.__dataclass_fields__.values()), list(fields(cls))
        own, others = (f"({''.join([f'{side}.{item.name},' for item in items if item.compare])})" for side in "ab")
        methods: dict[str, Any] = {"__replace__": replace}
        methods["__match_args__"] = tuple([item.name for item in parameters if item.init and not item.kw_only])
        if init:
            methods["__init__"] = _initialiser(cls, parameters, frozen)
        if repr:
            methods["__repr__"] = _representer(items)
        for name, operator in list(_COMPARISONS.items())[not eq : None if order else 1]:
            body = f"return {own} {operator} {others} if type(a) is type(b) else NotImplemented"
            methods[name] = _method(cls, name, "a, b", body, {})
        if (eq or unsafe_hash) and cls.__dict__.get("__hash__") is None:
            cls.__hash__ = _method(cls, "__hash__", "a", f"return hash({own})", {}) if frozen or unsafe_hash else None
        for name, method in methods.items():
            if name not in cls.__dict__:
                setattr(cls, name, method)
        if slots:
            names = tuple([item.name for item in items])
            kept = {
                name: value for name, value in cls.__dict__.items() if name not in (*names, "__dict__", "__weakref__")
            }
            cls = type(cls)(cls.__name__, cls.__bases__, kept | {"__slots__": names, "__qualname__": cls.__qualname__})
        if frozen:
            _freeze(cls)
        return cls

    return decorate if cls is None else decorate(cls)


def is_dataclass(obj: Any) -> bool:
    return hasattr(obj if isinstance(obj, type) else type(obj), "__dataclass_fields__")


def fields(class_or_instance: Any) -> tuple[Field, ...]:
    if not is_dataclass(class_or_instance):
        raise TypeError("must be called with a dataclass type or instance")
    return tuple([item for item in class_or_instance.__dataclass_fields__.values() if item._is_stored])


def replace(obj: Any, /, **changes: Any) -> Any:
    if not is_dataclass(type(obj)):
        raise TypeError("replace() should be called on dataclass instances")
    for name, item in obj.__dataclass_fields__.items():
        if item.init and item._is_stored and name not in changes:
            changes[name] = getattr(obj, name)
    return type(obj)(**changes)


def _unpacked(value: Any, make: Any) -> Any:
    """A deep copy, in which `make` turns each dataclass's names and values into something else."""
    from copy import deepcopy

    if is_dataclass(type(value)):
        return make([(item.name, _unpacked(getattr(value, item.name), make)) for item in fields(value)])
    if isinstance(value, (list, tuple)):
        return getattr(value, "_make", type(value))([_unpacked(item, make) for item in value])
    if isinstance(value, dict):
        items = {_unpacked(key, make): _unpacked(item, make) for key, item in value.items()}
        cls: Any = type(value)
        return cls(value.default_factory, items) if hasattr(value, "default_factory") else cls(items)
    return deepcopy(value)


def asdict(obj: Any, *, dict_factory: Any = dict) -> Any:
    fields(obj)
    return _unpacked(obj, dict_factory)


def astuple(obj: Any) -> Any:
    fields(obj)
    return _unpacked(obj, lambda items: tuple([value for _, value in items]))
