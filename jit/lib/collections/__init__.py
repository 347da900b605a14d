"""Specialised containers."""

from __future__ import annotations

from collections._deque import deque as deque  # type: ignore[import-not-found]

import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

# So few are sorted sooner than the largest are picked out.
_FEW_COUNTS = 100
_NOTHING = ()


class defaultdict(dict):  # type: ignore[type-arg]
    def __init__(self, default_factory: Any = None, /, *args: Any, **keywords: Any) -> None:
        if default_factory is not None and not callable(default_factory):
            raise TypeError("first argument must be callable or None")
        self.default_factory = default_factory
        if args or keywords:
            dict.update(self, *args, **keywords)

    def __missing__(self, key: Any) -> Any:
        factory = self.default_factory
        if factory is None:
            raise KeyError(key)
        self[key] = value = factory()
        return value

    def copy(self) -> Any:
        return type(self)(self.default_factory, self)

    def __or__(self, other: Any) -> Any:
        return type(self)(self.default_factory, {**self, **other}) if isinstance(other, dict) else NotImplemented

    def __ror__(self, other: Any) -> Any:
        return type(self)(self.default_factory, {**other, **self}) if isinstance(other, dict) else NotImplemented

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.default_factory!r}, {dict.__repr__(self)})"


class OrderedDict(dict):  # type: ignore[type-arg]
    def __init__(self, other: Any = _NOTHING, /, **keywords: Any) -> None:
        if other is not _NOTHING or keywords:
            OrderedDict.update(self, other, **keywords)

    def update(self, other: Any = (), /, **keywords: Any) -> None:
        if type(self) is OrderedDict and not keywords:
            return dict.update(self, other)
        for key, value in dict(other, **keywords).items():
            self[key] = value

    def setdefault(self, key: Any, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
            return default
        return self[key]

    def move_to_end(self, key: Any, last: bool = True) -> None:
        _native.move_to_end(self, key, last)

    def popitem(self, last: bool = True) -> tuple[Any, Any]:
        return dict.popitem(self) if last and self else _native.pop_first(self)

    def copy(self) -> Any:
        return type(self)(self)

    def __or__(self, other: Any) -> Any:
        return type(self)({**self, **other}) if isinstance(other, dict) else NotImplemented

    def __ror__(self, other: Any) -> Any:
        return type(self)({**other, **self}) if isinstance(other, dict) else NotImplemented

    def __eq__(self, other: Any) -> Any:
        equal = dict.__eq__(self, other)
        return equal and list(self) == list(other) if isinstance(other, OrderedDict) else equal

    def __ne__(self, other: Any) -> Any:
        return not self == other

    def __repr__(self) -> str:
        return f"{type(self).__name__}({dict.__repr__(self) if self else ''})"


class Counter(dict):  # type: ignore[type-arg]
    def __init__(self, iterable: Any = None, /, **counts: Any) -> None:
        self.update(iterable, **counts)

    def __missing__(self, key: Any) -> int:
        return 0

    def __delitem__(self, key: Any) -> None:
        self.pop(key, None)

    def _add(self, items: Any, sign: int) -> None:
        if sign == 1 and not self and isinstance(items, dict):
            dict.update(self, items)
        elif hasattr(items, "keys"):
            for key, count in items.items():
                self[key] = self.get(key, 0) + sign * count
        elif items is not None and sign == 1 and type(self) is Counter:
            _native.count(self, items)
        elif items is not None:
            for key in items:
                self[key] = self.get(key, 0) + sign

    def update(self, iterable: Any = None, /, **counts: Any) -> None:
        self._add(iterable, 1)
        if counts:
            self._add(counts, 1)

    def subtract(self, iterable: Any = None, /, **counts: Any) -> None:
        self._add(iterable, -1)
        self._add(counts, -1)

    def total(self) -> Any:
        return sum(self.values())

    def most_common(self, n: int | None = None) -> list[tuple[Any, Any]]:
        if n is None or len(self) < _FEW_COUNTS:
            return sorted(self.items(), key=lambda item: item[1], reverse=True)[: n and max(n, 0)]
        from heapq import nlargest

        return nlargest(n, self.items(), key=lambda item: item[1])

    def elements(self) -> Iterator[Any]:
        return (key for key, count in self.items() for _ in range(count))

    def copy(self) -> Any:
        return type(self)(self)

    def _combined(self, other: Any, combine: Any) -> Any:
        """The positive results of combining each key's counts."""
        if not isinstance(other, Counter):
            return NotImplemented
        return Counter({key: count for key in {**self, **other} if (count := combine(self[key], other[key])) > 0})

    def _drop_exhausted(self) -> Any:
        for key in [key for key, count in self.items() if not count > 0]:
            del self[key]
        return self

    def __add__(self, other: Any) -> Any:
        return self._combined(other, lambda a, b: a + b)

    def __sub__(self, other: Any) -> Any:
        return self._combined(other, lambda a, b: a - b)

    def __or__(self, other: Any) -> Any:
        return self._combined(other, max)

    def __and__(self, other: Any) -> Any:
        if not isinstance(other, Counter):
            return NotImplemented
        return Counter({key: least for key, count in self.items() if (least := min(other[key], count)) > 0})

    def __iadd__(self, other: Any) -> Any:
        for key, count in other.items():
            self[key] += count
        return self._drop_exhausted()

    def __isub__(self, other: Any) -> Any:
        for key, count in other.items():
            self[key] -= count
        return self._drop_exhausted()

    def __ior__(self, other: Any) -> Any:
        for key, count in other.items():
            if count > self[key]:
                self[key] = count
        return self._drop_exhausted()

    def __iand__(self, other: Any) -> Any:
        for key, count in self.items():
            if (limit := other[key]) < count:
                self[key] = limit
        return self._drop_exhausted()

    def __pos__(self) -> Any:
        return self + Counter()

    def __neg__(self) -> Any:
        return Counter() - self

    def __le__(self, other: Any) -> Any:
        if not isinstance(other, Counter):
            return NotImplemented
        return all(self[key] <= other[key] for counter in (self, other) for key in counter)

    def __ge__(self, other: Any) -> Any:
        return other <= self if isinstance(other, Counter) else NotImplemented

    def __eq__(self, other: Any) -> Any:
        return self <= other <= self if isinstance(other, Counter) else dict.__eq__(self, other)

    def __ne__(self, other: Any) -> Any:
        return not self == other

    def __lt__(self, other: Any) -> Any:
        return self <= other and self != other

    def __gt__(self, other: Any) -> Any:
        return self >= other and self != other

    def __repr__(self) -> str:
        return f"{type(self).__name__}({dict(self.most_common()) if self else ''})"


_KEYWORDS = """False None True and as assert async await break class continue def del elif else except finally for from
global if import in is lambda nonlocal not or pass raise return try while with yield"""


def _field_names(typename: str, given: Any, rename: bool) -> tuple[str, ...]:
    names = given.replace(",", " ").split() if isinstance(given, str) else [str(name) for name in given]
    for index, name in enumerate([typename, *names], -1):
        if not name.isidentifier():
            complaint = "Type names and field names must be valid identifiers"
        elif name in _KEYWORDS.split():
            complaint = "Type names and field names cannot be a keyword"
        elif index >= 0 and name.startswith("_"):
            complaint = "Field names cannot start with an underscore"
        elif index >= 0 and name in names[:index]:
            complaint = "Encountered duplicate field name"
        else:
            continue
        if not rename or index < 0:
            raise ValueError(f"{complaint}: {name!r}")
        names[index] = f"_{index}"
    return tuple(names)


def namedtuple(
    typename: str, field_names: Any, *, rename: bool = False, defaults: Iterable[Any] | None = None, module: Any = None
) -> Any:
    fields, default_values = _field_names(typename, field_names, rename), tuple(defaults or ())
    size = len(fields)
    if len(default_values) > size:
        raise TypeError("Got more default values than field names")
    field_defaults = dict(zip(fields[size - len(default_values) :], default_values))

    parameters = [f"{name}=_defaults[{name!r}]" if name in field_defaults else name for name in fields]
    source = f"def new(_cls, {', '.join(parameters)}): return _new(_cls, ({''.join([f'{name},' for name in fields])}))"
    __new__ = _native.define(source, {"_defaults": field_defaults, "_new": tuple.__new__}).new
    __new__.__qualname__ = f"{typename}.__new__"

    def _make(cls: Any, iterable: Iterable[Any]) -> Any:
        row = tuple.__new__(cls, iterable)
        if len(row) != size:
            raise TypeError(f"Expected {size} arguments, got {len(row)}")
        return row

    def _replace(self: Any, /, **changes: Any) -> Any:
        changed = self._make([changes.pop(name, value) for name, value in zip(fields, self)])
        if changes:
            raise TypeError(f"Got unexpected field names: {list(changes)!r}")
        return changed

    def __repr__(self: Any) -> str:
        return f"{type(self).__name__}({', '.join([f'{name}={value!r}' for name, value in zip(fields, self)])})"

    def field(index: int) -> property:
        def read(self: Any) -> Any:
            is_plain = type(self) is made
            return self[index] if is_plain else tuple.__getitem__(self, index)

        return property(read)

    attributes: dict[str, Any] = {name: field(index) for index, name in enumerate(fields)}
    attributes.update(__slots__=(), __module__=module or "__main__", __match_args__=fields, __new__=__new__)
    attributes.update(_fields=fields, _field_defaults=field_defaults, _make=classmethod(_make), __repr__=__repr__)
    attributes.update(_replace=_replace, __replace__=_replace, _asdict=lambda self: dict(zip(fields, self)))
    attributes.update(__doc__=f"{typename}({', '.join(fields)}{',' * (size == 1)})")
    made = type(typename, (tuple,), attributes)
    return made


def __getattr__(name: str) -> Any:
    """The classes that need `collections.abc` are made only if they are wanted."""
    if name in ("ChainMap", "UserDict"):
        import collections._wrappers as wrappers  # type: ignore[import-not-found]

        return getattr(wrappers, name)
    if name in ("UserList", "UserString"):
        _native.unsupported(f"collections.{name}")
    raise AttributeError(f"module 'collections' has no attribute {name!r}")
