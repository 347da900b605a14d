"""Mappings that keep their items in other mappings."""

from __future__ import annotations

from collections.abc import Mapping, MutableMapping

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any


class ChainMap(MutableMapping):  # type: ignore[type-arg]
    __module__ = "collections"

    def __init__(self, *maps: Any) -> None:
        self.maps = list(maps) if maps else [{}]

    @classmethod
    def fromkeys(cls, iterable: Iterable[Any], value: Any = None, /) -> Any:
        return cls(dict.fromkeys(iterable, value))

    def new_child(self, m: Any = None, **items: Any) -> Any:
        front = {} if m is None else m
        if items:
            front.update(items)
        return type(self)(front, *self.maps)

    @property
    def parents(self) -> Any:
        return type(self)(*self.maps[1:])

    def copy(self) -> Any:
        front, *others = self.maps
        return type(self)(front.copy(), *others)

    __copy__ = copy

    def __missing__(self, key: Any) -> Any:
        raise KeyError(key)

    def __getitem__(self, key: Any) -> Any:
        for layer in self.maps:
            # Only a plain dict is sure to have no item that `in` does not see.
            if type(layer) is not dict or key in layer:
                try:
                    return layer[key]
                except KeyError:
                    continue
        return self.__missing__(key)

    def __contains__(self, key: Any) -> bool:
        return any(key in layer for layer in self.maps)

    def get(self, key: Any, default: Any = None) -> Any:
        return default if key not in self else self[key]

    def __keys(self) -> dict[Any, None]:
        return {key: None for layer in self.maps[::-1] for key in layer}

    def __iter__(self) -> Iterator[Any]:
        return iter(self.__keys())

    def __len__(self) -> int:
        return len(self.__keys())

    def __bool__(self) -> bool:
        return any(map(bool, self.maps))

    def __setitem__(self, key: Any, value: Any) -> None:
        self.maps[0][key] = value

    def __delitem__(self, key: Any) -> None:
        ChainMap.pop(self, key)

    def pop(self, key: Any, *default: Any) -> Any:
        if not default and key not in self.maps[0]:
            raise KeyError(f"Key not found in the first mapping: {key!r}")
        return self.maps[0].pop(key, *default)

    def popitem(self) -> Any:
        if not self.maps[0]:
            raise KeyError("No keys found in the first mapping.")
        return self.maps[0].popitem()

    def clear(self) -> None:
        self.maps[0].clear()

    def __ior__(self, other: Any) -> Any:
        self.maps[0].update(other)
        return self

    def __or__(self, other: Any) -> Any:
        return self.copy().__ior__(other) if isinstance(other, Mapping) else NotImplemented

    def __ror__(self, other: Any) -> Any:
        return type(self)({**other, **self}) if isinstance(other, Mapping) else NotImplemented

    def __repr__(self) -> str:
        return f"{type(self).__name__}({repr(list(self.maps))[1:-1]})"


class UserDict(MutableMapping):  # type: ignore[type-arg]
    __module__ = "collections"

    def __init__(self, dict: Any = None, /, **items: Any) -> None:
        self.data: Any = {}
        for source in (dict, items or None):
            if source is not None:
                self.update(source)

    @classmethod
    def fromkeys(cls, iterable: Iterable[Any], value: Any = None) -> Any:
        made = cls()
        MutableMapping.update(made, [(key, value) for key in iterable])
        return made

    def __copy__(self) -> Any:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), data=self.data.copy())
        return twin

    def copy(self) -> Any:
        twin = self.__copy__()
        twin.data = {}
        twin.update(self)
        return twin

    def __getitem__(self, key: Any) -> Any:
        missing = None if key in self.data else getattr(type(self), "__missing__", None)
        return self.data[key] if missing is None else missing(self, key)

    def __contains__(self, key: Any) -> bool:
        return key in self.data

    get = ChainMap.get

    def __iter__(self) -> Any:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.data[key] = value

    def __delitem__(self, key: Any) -> None:
        del self.data[key]

    def __ior__(self, other: Any) -> Any:
        self.data |= _unwrapped(other)
        return self

    def __or__(self, other: Any) -> Any:
        return type(self)(self.data | _unwrapped(other)) if isinstance(other, (dict, UserDict)) else NotImplemented

    def __ror__(self, other: Any) -> Any:
        return type(self)(_unwrapped(other) | self.data) if isinstance(other, (dict, UserDict)) else NotImplemented

    def __repr__(self) -> str:
        return repr(self.data)


def _unwrapped(mapping: Any) -> Any:
    return mapping.data if isinstance(mapping, UserDict) else mapping
