"""Double-ended queues."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

# So few items are moved one by one sooner than as a slice.
_FEW = 16


class deque:
    """A ring of slots, a power of two in number, of which `__size` are in use from `__head` on."""

    __module__ = "collections"
    __slots__ = ("__ring", "__head", "__size", "__changes", "maxlen")

    def __init__(self, iterable: Iterable[Any] = (), maxlen: int | None = None) -> None:
        if maxlen is not None and maxlen < 0:
            raise ValueError("maxlen must be non-negative")
        self.__changes, self.maxlen = 0, maxlen
        self.__hold([])
        self.extend(iterable)

    def __class_getitem__(cls, parameters: Any) -> Any:
        from _model import GenericAlias

        return GenericAlias(cls, parameters)

    def __hold(self, items: list[Any]) -> None:
        """Makes a new list of the items into the ring."""
        self.__ring, self.__head, self.__size = items, 0, len(items)
        items += [None] * ((1 << max(len(items).bit_length(), 3)) - len(items))
        self.__changes += 1

    def __items(self, index: int = 0, most: int | None = None) -> list[Any]:
        """The items from an index on."""
        ring, count = self.__ring, self.__size - index if most is None else min(most, self.__size - index)
        start = (self.__head + index) & (len(ring) - 1)
        items = ring[start : start + count]
        if len(items) < count:
            items += ring[: count - len(items)]
        return items

    def __overwrite(self, index: int, items: list[Any]) -> None:
        ring = self.__ring
        start = (self.__head + index) & (len(ring) - 1)
        room = len(ring) - start
        if len(items) <= room:
            ring[start : start + len(items)] = items
        else:
            ring[start:], ring[: len(items) - room] = items[:room], items[room:]

    def __slot(self, index: int) -> int:
        if type(index) is not int and not hasattr(index, "__index__"):
            raise TypeError(f"sequence index must be integer, not '{type(index).__name__}'")
        if not -self.__size <= index < self.__size:
            raise IndexError("deque index out of range")
        return (self.__head + (index + self.__size if index < 0 else index)) & (len(self.__ring) - 1)

    def append(self, item: Any, /) -> None:
        if self.__size == len(self.__ring):
            self.__hold(self.__items())
        self.__ring[(self.__head + self.__size) & (len(self.__ring) - 1)] = item
        self.__size += 1
        self.__changes += 1
        if self.maxlen is not None and self.__size > self.maxlen:
            deque.popleft(self)

    def appendleft(self, item: Any, /) -> None:
        if self.__size == len(self.__ring):
            self.__hold(self.__items())
        self.__head = (self.__head - 1) & (len(self.__ring) - 1)
        self.__ring[self.__head] = item
        self.__size += 1
        self.__changes += 1
        if self.maxlen is not None and self.__size > self.maxlen:
            deque.pop(self)

    def __take(self, slot: int) -> Any:
        if not self.__size:
            raise IndexError("pop from an empty deque")
        item = self.__ring[slot]
        self.__ring[slot] = None
        self.__size -= 1
        self.__changes += 1
        return item

    def pop(self) -> Any:
        return self.__take((self.__head + self.__size - 1) & (len(self.__ring) - 1))

    def popleft(self) -> Any:
        item = self.__take(self.__head)
        self.__head = (self.__head + 1) & (len(self.__ring) - 1)
        return item

    def extend(self, iterable: Iterable[Any], /) -> None:
        if type(iterable) is list and len(iterable) > self.__size + _FEW:
            items = self.__items() + iterable
            self.__hold(items if self.maxlen is None else items[max(len(items) - self.maxlen, 0) :])
            return
        for item in self.__items() if iterable is self else iterable:
            deque.append(self, item)

    def extendleft(self, iterable: Iterable[Any], /) -> None:
        for item in self.__items() if iterable is self else iterable:
            deque.appendleft(self, item)

    def rotate(self, n: int = 1, /) -> None:
        size = self.__size
        right = n % max(size, 1)
        left = size - right
        if right <= _FEW and right <= left:
            for _ in range(right):
                deque.appendleft(self, deque.pop(self))
        elif left <= _FEW:
            for _ in range(left):
                deque.append(self, deque.popleft(self))
        else:
            source, target, count, shift = (left, 0, right, -right) if right <= left else (0, right, left, left)
            moved = self.__items(source, count)
            self.__overwrite(source, [None] * count)
            self.__head = (self.__head + shift) & (len(self.__ring) - 1)
            self.__overwrite(target, moved)
            self.__changes += 1

    def insert(self, index: int, item: Any, /) -> None:
        if self.__size == self.maxlen:
            raise IndexError("deque already at its maximum size")
        index = len(range(self.__size)[:index])
        if 2 * index < self.__size:
            deque.appendleft(self, item)
            self.__overwrite(0, self.__items(1, index))
        else:
            deque.append(self, item)
            self.__overwrite(index + 1, self.__items(index, self.__size - 1 - index))
        self.__ring[self.__slot(index)] = item

    def __find(self, item: Any, indices: range, on_change: type[Exception] = RuntimeError) -> int:
        ring, head, changes = self.__ring, self.__head, self.__changes
        for index in indices:
            other = ring[(head + index) & (len(ring) - 1)]
            if other is item or other == item:
                return index
            if changes != self.__changes:
                raise on_change("deque mutated during iteration")
        return -1

    def index(self, item: Any, start: int = 0, stop: int = 1 << 60, /) -> int:
        if (index := self.__find(item, range(self.__size)[start:stop])) < 0:
            raise ValueError("deque.index(x): x not in deque")
        return index

    def remove(self, item: Any, /) -> None:
        if (index := self.__find(item, range(self.__size), IndexError)) < 0:
            raise ValueError("deque.remove(x): x not in deque")
        deque.__delitem__(self, index)

    def count(self, item: Any, /) -> int:
        return self.__items().count(item)

    def reverse(self) -> None:
        self.__ring.reverse()
        self.__head = -(self.__head + self.__size) & (len(self.__ring) - 1)
        self.__changes += 1

    def clear(self) -> None:
        self.__hold([])

    def copy(self) -> Any:
        if type(self) is deque:
            return deque(self.__items(), self.maxlen)
        return type(self)(self) if self.maxlen is None else type(self)(self, self.maxlen)

    __copy__ = copy

    def __len__(self) -> int:
        return self.__size

    def __contains__(self, item: Any) -> bool:
        return self.__find(item, range(self.__size)) >= 0

    def __getitem__(self, index: int) -> Any:
        return self.__ring[self.__slot(index)]

    def __setitem__(self, index: int, item: Any) -> None:
        self.__ring[self.__slot(index)] = item

    def __delitem__(self, index: int) -> None:
        before = (self.__slot(index) - self.__head) & (len(self.__ring) - 1)
        if 2 * before < self.__size:
            if before:
                self.__overwrite(1, self.__items(0, before))
            deque.popleft(self)
        else:
            self.__overwrite(before, self.__items(before + 1))
            deque.pop(self)

    def __visit(self, indices: range, changes: int) -> Iterator[Any]:
        for index in indices:
            if changes != self.__changes:
                raise RuntimeError("deque mutated during iteration")
            yield self.__ring[(self.__head + index) & (len(self.__ring) - 1)]
        if changes != self.__changes:
            raise RuntimeError("deque mutated during iteration")

    def __iter__(self) -> Iterator[Any]:
        return self.__visit(range(self.__size), self.__changes)

    def __reversed__(self) -> Iterator[Any]:
        return self.__visit(range(self.__size - 1, -1, -1), self.__changes)

    def __against(self, other: deque) -> list[Any]:
        """As many of the first items as can matter to a comparison."""
        return self.__items(0, other.__size + 1)

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, deque):
            return NotImplemented
        return self.__size == other.__size and self.__items() == other.__items()

    def __lt__(self, other: Any) -> Any:
        return self.__against(other) < other.__against(self) if isinstance(other, deque) else NotImplemented

    def __le__(self, other: Any) -> Any:
        return self.__against(other) <= other.__against(self) if isinstance(other, deque) else NotImplemented

    def __iadd__(self, other: Any) -> Any:
        self.extend(other)
        return self

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, deque):
            raise TypeError(f'can only concatenate deque (not "{type(other).__name__}") to deque')
        return self.copy().__iadd__(other)

    def __imul__(self, times: int) -> Any:
        items = self.__items() * times
        self.clear()
        return self.__iadd__(items)

    def __mul__(self, times: int) -> Any:
        return self.copy().__imul__(times)

    __rmul__ = __mul__

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.__items()}{'' if self.maxlen is None else f', maxlen={self.maxlen}'})"
