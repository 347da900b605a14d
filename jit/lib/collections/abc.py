"""The abstract classes of containers, with the methods that sequences and mappings can inherit."""

from __future__ import annotations

from abc import ABCMeta as _ABCMeta
from abc import abstractmethod as _abstractmethod
from collections import deque as _deque

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ABSENT: Any = object()


def _not_implemented(self: Any, *args: Any) -> Any:
    raise NotImplementedError


_abstract: Any = _abstractmethod(_not_implemented)


class _Interface(_ABCMeta):
    """A class with `_methods` of its own counts any class that has those methods as a subclass."""

    def __subclasscheck__(cls, other: Any) -> bool:
        methods = cls.__dict__.get("_methods", "").split()
        has_all = all(_defines(other, f"__{name}__") for name in methods)
        return (has_all and bool(methods)) or super().__subclasscheck__(other)

    def __instancecheck__(cls, instance: Any) -> bool:
        return cls.__subclasscheck__(type(instance))

    def __getitem__(cls, parameters: Any) -> Any:
        return cls


def _defines(cls: Any, name: str) -> bool:
    return next((base.__dict__[name] for base in cls.__mro__ if name in base.__dict__), None) is not None


class Hashable(metaclass=_Interface):
    _methods = "hash"
    __hash__ = _abstract


class Callable(metaclass=_Interface):
    _methods = "call"
    __call__ = _abstract


class Sized(metaclass=_Interface):
    _methods = "len"
    __len__ = _abstract


class Container(metaclass=_Interface):
    _methods = "contains"
    __contains__ = _abstract


class Iterable(metaclass=_Interface):
    _methods = "iter"
    __iter__ = _abstract


class Iterator(Iterable):
    _methods = "iter next"
    __next__ = _abstract

    def __iter__(self) -> Any:
        return self


class Generator(Iterator):
    send = throw = _abstract

    def __next__(self) -> Any:
        return self.send(None)


class Reversible(Iterable):
    _methods = "iter reversed"
    __reversed__ = _abstract


class Collection(Sized, Iterable, Container):
    _methods = "len iter contains"


class Sequence(Reversible, Collection):
    __getitem__ = _abstract

    def __iter__(self) -> Any:
        index = 0
        while True:
            try:
                item = self[index]
            except IndexError:
                return
            yield item
            index += 1

    def __reversed__(self) -> Any:
        return (self[index] for index in reversed(range(len(self))))

    def __contains__(self, wanted: Any) -> bool:
        return any(item is wanted or item == wanted for item in self)

    def index(self, value: Any, *bounds: int) -> int:
        return list(self).index(value, *bounds)

    def count(self, value: Any) -> int:
        return list(self).count(value)


class MutableSequence(Sequence):
    __setitem__ = __delitem__ = insert = _abstract

    def append(self, value: Any) -> None:
        self.insert(len(self), value)

    def extend(self, values: Any) -> None:
        for value in list(values) if values is self else values:
            self.append(value)

    def pop(self, index: int = -1) -> Any:
        value = self[index]
        del self[index]
        return value

    def remove(self, value: Any) -> None:
        del self[self.index(value)]

    def clear(self) -> None:
        while self:
            self.pop()

    def reverse(self) -> None:
        last = len(self) - 1
        for index in range((last + 1) // 2):
            self[index], self[last - index] = self[last - index], self[index]

    def __iadd__(self, values: Any) -> Any:
        self.extend(values)
        return self


class _View(Collection):
    def __init__(self, name: str, mapping: Any, item_for: Any) -> None:
        self._name, self._mapping, self._item_for = name, mapping, item_for

    def __len__(self) -> int:
        return len(self._mapping)

    def __iter__(self) -> Any:
        return map(self._item_for, self._mapping)

    def __contains__(self, wanted: Any) -> bool:
        return any(item is wanted or item == wanted for item in self)

    def __repr__(self) -> str:
        return f"{self._name}({self._mapping!r})"


class Mapping(Collection):
    __getitem__ = _abstract

    def get(self, key: Any, default: Any = None) -> Any:
        try:
            return self[key]
        except KeyError:
            return default

    def __contains__(self, key: Any) -> bool:
        return Mapping.get(self, key, _ABSENT) is not _ABSENT

    def keys(self) -> Any:
        return _View("KeysView", self, lambda key: key)

    def values(self) -> Any:
        return _View("ValuesView", self, lambda key: self[key])

    def items(self) -> Any:
        return _View("ItemsView", self, lambda key: (key, self[key]))

    def __eq__(self, other: Any) -> Any:
        return dict(self.items()) == dict(other.items()) if isinstance(other, Mapping) else NotImplemented


class MutableMapping(Mapping):
    __setitem__ = __delitem__ = _abstract

    def pop(self, key: Any, default: Any = _ABSENT) -> Any:
        if default is not _ABSENT and not Mapping.__contains__(self, key):
            return default
        value = self[key]
        del self[key]
        return value

    def popitem(self) -> tuple[Any, Any]:
        for key in self:
            return key, MutableMapping.pop(self, key)
        raise KeyError

    def clear(self) -> None:
        while self:
            self.popitem()

    def update(self, other: Any = (), /, **keywords: Any) -> None:
        for key, value in dict(other, **keywords).items():
            self[key] = value

    def setdefault(self, key: Any, default: Any = None) -> Any:
        value = Mapping.get(self, key, _ABSENT)
        if value is _ABSENT:
            self[key] = value = default
        return value


class Set(Collection):
    def __init_subclass__(cls) -> None:
        if cls.__module__ != __name__:
            from _native import unsupported

            unsupported("subclasses of collections.abc.Set")


class MutableSet(Set):
    pass


for _interface, _classes in (
    (Generator, [type(_ for _ in ())]),
    (Sequence, [tuple, str, bytes, range]),
    (MutableSequence, [list, bytearray, _deque]),
    (MutableMapping, [dict]),
    (Set, [frozenset, type({}.keys()), type({}.items())]),
    (MutableSet, [set]),
):
    for _class in _classes:
        _interface.register(_class)  # type: ignore[arg-type]
