"""The abstract classes of containers, with the methods that sequences, sets and mappings can inherit."""

# ruff: noqa: B024
# mypy: disable-error-code="misc"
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


def _known_by(methods: str) -> Any:
    """Makes a class count any class that has these special methods as a subclass."""

    def decorate(interface: Any) -> Any:
        def hook(cls: Any, other: Any) -> Any:
            has_all = cls is interface and all(_defines(other, f"__{name}__") for name in methods.split())
            return has_all or NotImplemented

        interface.__subclasshook__ = classmethod(hook)
        interface.__class_getitem__ = vars(_deque)["__class_getitem__"]
        return interface

    return decorate


def _defines(cls: Any, name: str) -> bool:
    return next((base.__dict__[name] for base in cls.__mro__ if name in base.__dict__), None) is not None


@_known_by("hash")
class Hashable(metaclass=_ABCMeta):
    __hash__ = _abstract


@_known_by("call")
class Callable(metaclass=_ABCMeta):
    __call__ = _abstract


@_known_by("len")
class Sized(metaclass=_ABCMeta):
    __len__ = _abstract


@_known_by("contains")
class Container(metaclass=_ABCMeta):
    __contains__ = _abstract


@_known_by("iter")
class Iterable(metaclass=_ABCMeta):
    __iter__ = _abstract


@_known_by("iter next")
class Iterator(Iterable):
    __next__ = _abstract

    def __iter__(self) -> Any:
        return self


class Generator(Iterator):
    send = throw = _abstract

    def __next__(self) -> Any:
        return self.send(None)


@_known_by("iter reversed")
class Reversible(Iterable):
    __reversed__ = _abstract


@_known_by("len iter contains")
class Collection(Sized, Iterable, Container):
    pass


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


def _is_inside(inner: Any, outer: Any, spare: int) -> Any:
    """Whether one set holds all items of another, and at least `spare` more."""
    if not (isinstance(inner, Set) and isinstance(outer, Set)):
        return NotImplemented
    return len(inner) + spare <= len(outer) and all(item in outer for item in inner)


def _of_iterables(operator: Any) -> Any:
    return lambda self, other: operator(self, other) if isinstance(other, Iterable) else NotImplemented


class Set(Collection):
    @classmethod
    def _from_iterable(cls: Any, items: Any) -> Any:
        return cls(items)

    def __coerced(self, other: Any) -> Any:
        return other if isinstance(other, Set) else self._from_iterable(other)

    def __le__(self, other: Any) -> Any:
        return _is_inside(self, other, 0)

    def __lt__(self, other: Any) -> Any:
        return _is_inside(self, other, 1)

    def __ge__(self, other: Any) -> Any:
        return _is_inside(other, self, 0)

    def __gt__(self, other: Any) -> Any:
        return _is_inside(other, self, 1)

    def __eq__(self, other: Any) -> Any:
        return len(self) == len(other) and _is_inside(self, other, 0) if isinstance(other, Set) else NotImplemented

    def isdisjoint(self, other: Any) -> bool:
        return not any(item in self for item in other)

    @_of_iterables
    def __and__(self, other: Any) -> Any:
        return self._from_iterable(item for item in other if item in self)

    @_of_iterables
    def __or__(self, other: Any) -> Any:
        return self._from_iterable(iter([*self, *other]))

    @_of_iterables
    def __sub__(self, other: Any) -> Any:
        removed = self.__coerced(other)
        return self._from_iterable(item for item in self if item not in removed)

    @_of_iterables
    def __rsub__(self, other: Any) -> Any:
        return self._from_iterable(item for item in self.__coerced(other) if item not in self)

    @_of_iterables
    def __xor__(self, other: Any) -> Any:
        other = self.__coerced(other)
        return (self - other) | (other - self)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def _hash(self) -> int:
        return hash(frozenset(self))


class MutableSet(Set):
    add = discard = _abstract

    def remove(self, value: Any) -> None:
        if value not in self:
            raise KeyError(value)
        self.discard(value)

    def pop(self) -> Any:
        for item in self:
            self.discard(item)
            return item
        raise KeyError

    def clear(self) -> None:
        while self:
            self.pop()

    def __ior__(self, other: Any) -> Any:
        for item in other:
            self.add(item)
        return self

    def __isub__(self, other: Any) -> Any:
        for item in list(other):
            self.discard(item)
        return self

    def __iand__(self, other: Any) -> Any:
        return MutableSet.__isub__(self, self - other)

    def __ixor__(self, other: Any) -> Any:
        for item in list(other if isinstance(other, Set) else self._from_iterable(other)):
            (self.discard if item in self else self.add)(item)
        return self


class MappingView(Sized):
    def __init__(self, mapping: Any) -> None:
        self._mapping = mapping

    @classmethod
    def _from_iterable(cls, items: Any) -> Any:
        return set(items)

    def __len__(self) -> int:
        return len(self._mapping)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._mapping!r})"


class KeysView(MappingView, Set):
    def __iter__(self) -> Any:
        return iter(self._mapping)

    def __contains__(self, key: Any) -> bool:
        return key in self._mapping


class ValuesView(MappingView, Collection):
    __contains__ = Sequence.__contains__

    def __iter__(self) -> Any:
        return (self._mapping[key] for key in self._mapping)


class ItemsView(MappingView, Set):
    def __iter__(self) -> Any:
        return ((key, self._mapping[key]) for key in self._mapping)

    def __contains__(self, item: Any) -> bool:
        key, value = item
        found = Mapping.get(self._mapping, key, _ABSENT)
        return found is not _ABSENT and value in (found,)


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
        return KeysView(self)

    def values(self) -> Any:
        return ValuesView(self)

    def items(self) -> Any:
        return ItemsView(self)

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
        pairs = [(key, other[key]) for key in other.keys()] if hasattr(other, "keys") else other
        for source in (pairs, keywords.items()):
            for key, value in source:
                self[key] = value

    def setdefault(self, key: Any, default: Any = None) -> Any:
        value = Mapping.get(self, key, _ABSENT)
        if value is _ABSENT:
            self[key] = value = default
        return value


for _interface, _classes in (
    (Generator, [type(_ for _ in ())]),
    (Sequence, [tuple, str, bytes, range]),
    (MutableSequence, [list, bytearray, _deque]),
    (MutableMapping, [dict]),
    (Set, [frozenset]),
    (KeysView, [type({}.keys())]),
    (ValuesView, [type({}.values())]),
    (ItemsView, [type({}.items())]),
    (MutableSet, [set]),
):
    for _class in _classes:
        _interface.register(_class)  # type: ignore[arg-type]
