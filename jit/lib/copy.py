"""Shallow and deep copies."""

from __future__ import annotations

from _native import unsupported as _unsupported
from _native import variable as _own_attribute

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ABSENT = object()
_ATOMIC = {type(example) for example in (None, ..., NotImplemented, 0, 0.0, True, "", b"", range(0), len, lambda: 0)}
_CONTAINERS = (list, dict, set, bytearray, tuple, frozenset, int, float, str, bytes)


class Error(Exception):
    pass


error = Error


def copy(x: Any) -> Any:
    cls = type(x)
    if cls in (list, dict, set, bytearray):
        return x.copy()
    if cls in _ATOMIC or cls in (tuple, frozenset, slice, property) or isinstance(x, type):
        return x
    if hasattr(cls, "__copy__"):
        return x.__copy__()
    return _rebuild(x, lambda part: part, {})


def deepcopy(x: Any, memo: dict[int, Any] | None = None) -> Any:
    cls = type(x)
    if cls in _ATOMIC or cls is property or isinstance(x, type):
        return x
    if memo is None:
        memo = {}
    if id(x) in memo:
        return memo[id(x)]
    result: Any
    if cls is list:
        result = memo[id(x)] = []
        for item in x:
            result.append(deepcopy(item, memo))
    elif cls is dict:
        result = memo[id(x)] = {}
        for key, value in x.items():
            result[deepcopy(key, memo)] = deepcopy(value, memo)
    elif cls is tuple:
        items = [deepcopy(item, memo) for item in x]
        result = memo.get(id(x), x if all(old is new for old, new in zip(x, items)) else tuple(items))
    elif cls in (set, frozenset, bytearray):
        result = cls([deepcopy(item, memo) for item in x])
    elif cls is slice:
        result = slice(*deepcopy((x.start, x.stop, x.step), memo))
    elif cls.__name__ == "method" and hasattr(x, "__func__"):
        result = x.__func__.__get__(deepcopy(x.__self__, memo))
    elif hasattr(cls, "__deepcopy__"):
        result = x.__deepcopy__(memo)
    else:
        result = _rebuild(x, lambda part: deepcopy(part, memo), memo)
    memo[id(x)] = result
    # An id names an object only while that lives.
    memo.setdefault(id(memo), []).append(x)
    return result


def replace(obj: Any, /, **changes: Any) -> Any:
    if not hasattr(type(obj), "__replace__"):
        raise TypeError(f"replace() does not support {type(obj).__name__} objects")
    return obj.__replace__(**changes)


def _rebuild(x: Any, copied: Any, memo: dict[int, Any]) -> Any:
    """A new instance of the same class, holding what `copied` makes of each part."""
    cls: Any = type(x)
    hooks = ("__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__getnewargs__")
    written = [base for base in cls.__mro__ if base.__module__ != "builtins"]
    if not (written or cls is object or isinstance(x, BaseException)):
        _unsupported(f"copying a {cls.__name__}")
    if any(_own_attribute(base, name, _ABSENT) is not _ABSENT for base in written for name in hooks):
        _unsupported("copying through the pickle protocol")
    builtin: Any = next(base for base in _CONTAINERS if isinstance(x, base)) if isinstance(x, _CONTAINERS) else None
    if isinstance(x, BaseException):
        result = cls(*copied(x.args))
    elif builtin in (None, list, dict):
        result = cls.__new__(cls)
    elif builtin in (set, bytearray):
        result = cls(copied(list(x)))
    else:
        result = builtin.__new__(cls, copied(builtin(x)))
    memo[id(x)] = result
    names = list(getattr(x, "__dict__", ()))
    for base in written:
        slots = _own_attribute(base, "__slots__", ())
        for name in [slots] if isinstance(slots, str) else slots:
            if name.startswith("__") and not name.endswith("__"):
                name = f"_{base.__name__.lstrip('_')}{name}"
            if name not in ("__dict__", "__weakref__") and hasattr(x, name):
                names.append(name)
    for name in names:
        object.__setattr__(result, name, copied(getattr(x, name)))
    if builtin is list:
        result.extend([copied(item) for item in x])
    elif builtin is dict:
        for key, value in x.items():
            result[copied(key)] = copied(value)
    return result
