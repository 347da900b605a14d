"""Double-ended queues."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any


class deque:
    """A ring of slots, a power of two in number, of which `_size` are in use from `_head` on."""

    __module__ = "collections"
    __slots__ = ("_ring", "_head", "_size", "_changes", "maxlen")

    def __init__(self, iterable: Iterable[Any] = (), maxlen: int | None = None) -> None:
        if maxlen is not None and maxlen < 0:
            raise ValueError("maxlen must be non-negative")
        self._changes, self.maxlen = 0, maxlen
        self._hold([])
        self.extend(iterable)

    def _hold(self, items: list[Any]) -> None:
        self._ring = items + [None] * ((1 << max(len(items).bit_length(), 3)) - len(items))
        self._head, self._size = 0, len(items)
        self._changes += 1

    def _items(self) -> list[Any]:
        end = self._head + self._size
        return self._ring[self._head : end] + self._ring[: max(end - len(self._ring), 0)]

    def _slot(self, index: int) -> int:
        if type(index) is not int and not hasattr(index, "__index__"):
            raise TypeError(f"sequence index must be integer, not '{type(index).__name__}'")
        if not -self._size <= index < self._size:
            raise IndexError("deque index out of range")
        return (self._head + (index + self._size if index < 0 else index)) & (len(self._ring) - 1)

    def append(self, item: Any, /) -> None:
        if self._size == len(self._ring):
            self._hold(self._items())
        self._ring[(self._head + self._size) & (len(self._ring) - 1)] = item
        self._size += 1
        self._changes += 1
        if self.maxlen is not None and self._size > self.maxlen:
            deque.popleft(self)

    def appendleft(self, item: Any, /) -> None:
        if self._size == len(self._ring):
            self._hold(self._items())
        self._head = (self._head - 1) & (len(self._ring) - 1)
        self._ring[self._head] = item
        self._size += 1
        self._changes += 1
        if self.maxlen is not None and self._size > self.maxlen:
            deque.pop(self)

    def _take(self, slot: int) -> Any:
        if not self._size:
            raise IndexError("pop from an empty deque")
        item = self._ring[slot]
        self._ring[slot] = None
        self._size -= 1
        self._changes += 1
        return item

    def pop(self) -> Any:
        return self._take((self._head + self._size - 1) & (len(self._ring) - 1))

    def popleft(self) -> Any:
        item = self._take(self._head)
        self._head = (self._head + 1) & (len(self._ring) - 1)
        return item

    def extend(self, iterable: Iterable[Any], /) -> None:
        for item in self._items() if iterable is self else iterable:
            deque.append(self, item)

    def extendleft(self, iterable: Iterable[Any], /) -> None:
        for item in self._items() if iterable is self else iterable:
            deque.appendleft(self, item)

    def rotate(self, n: int = 1, /) -> None:
        steps = n % max(self._size, 1)
        if 2 * steps <= self._size:
            for _ in range(steps):
                deque.appendleft(self, deque.pop(self))
        else:
            for _ in range(self._size - steps):
                deque.append(self, deque.popleft(self))

    def insert(self, index: int, item: Any, /) -> None:
        if self._size == self.maxlen:
            raise IndexError("deque already at its maximum size")
        items = self._items()
        items.insert(index, item)
        self._hold(items)

    def _find(self, method: str, item: Any, *bounds: int) -> int:
        try:
            return self._items().index(item, *bounds)
        except ValueError:
            raise ValueError(f"deque.{method}(x): x not in deque") from None

    def index(self, item: Any, /, *bounds: int) -> int:
        return self._find("index", item, *bounds)

    def remove(self, item: Any, /) -> None:
        del self[self._find("remove", item)]

    def count(self, item: Any, /) -> int:
        return self._items().count(item)

    def reverse(self) -> None:
        self._hold(self._items()[::-1])

    def clear(self) -> None:
        self._hold([])

    def copy(self) -> Any:
        return type(self)(self) if self.maxlen is None else type(self)(self, self.maxlen)

    __copy__ = copy

    def __len__(self) -> int:
        return self._size

    def __contains__(self, item: Any) -> bool:
        return item in self._items()

    def __getitem__(self, index: int) -> Any:
        return self._ring[self._slot(index)]

    def __setitem__(self, index: int, item: Any) -> None:
        self._ring[self._slot(index)] = item

    def __delitem__(self, index: int) -> None:
        before = (self._slot(index) - self._head) & (len(self._ring) - 1)
        self.rotate(-before)
        deque.popleft(self)
        self.rotate(before)

    def _visit(self, indices: range, changes: int) -> Iterator[Any]:
        for index in indices:
            if changes != self._changes:
                raise RuntimeError("deque mutated during iteration")
            yield self._ring[(self._head + index) & (len(self._ring) - 1)]
        if changes != self._changes:
            raise RuntimeError("deque mutated during iteration")

    def __iter__(self) -> Iterator[Any]:
        return self._visit(range(self._size), self._changes)

    def __reversed__(self) -> Iterator[Any]:
        return self._visit(range(self._size - 1, -1, -1), self._changes)

    def __eq__(self, other: Any) -> Any:
        return self._items() == other._items() if isinstance(other, deque) else NotImplemented

    def __lt__(self, other: Any) -> Any:
        return self._items() < other._items() if isinstance(other, deque) else NotImplemented

    def __le__(self, other: Any) -> Any:
        return self._items() <= other._items() if isinstance(other, deque) else NotImplemented

    def __iadd__(self, other: Any) -> Any:
        self.extend(other)
        return self

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, deque):
            raise TypeError(f'can only concatenate deque (not "{type(other).__name__}") to deque')
        return self.copy().__iadd__(other)

    def __imul__(self, times: int) -> Any:
        items = self._items() * times
        self.clear()
        return self.__iadd__(items)

    def __mul__(self, times: int) -> Any:
        return self.copy().__imul__(times)

    __rmul__ = __mul__

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._items()}{'' if self.maxlen is None else f', maxlen={self.maxlen}'})"
