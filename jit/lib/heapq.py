"""Binary heaps in lists. Items move as in CPython, so ties come out in the same order."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any


def _rise(heap: list[Any], top: int, position: int, item: Any) -> None:
    """Puts the item at the position or above it, but not above `top`."""
    while position > top:
        above = (position - 1) >> 1
        parent = heap[above]
        if not item < parent:
            break
        heap[position] = parent
        position = above
    heap[position] = item


def _sink(heap: list[Any], top: int, item: Any) -> None:
    """Follows the smaller children to a leaf, and lets the item rise from there."""
    end, position, child = len(heap), top, 2 * top + 1
    while child < end:
        if child + 1 < end and not heap[child] < heap[child + 1]:
            child += 1
        heap[position] = heap[child]
        position, child = child, 2 * child + 1
    _rise(heap, top, position, item)


def heappush(heap: list[Any], item: Any, /) -> None:
    heap.append(item)
    _rise(heap, 0, len(heap) - 1, item)


def heapreplace(heap: list[Any], item: Any, /) -> Any:
    if not heap:
        raise IndexError("index out of range")
    smallest = heap[0]
    _sink(heap, 0, item)
    return smallest


def heappop(heap: list[Any], /) -> Any:
    if len(heap) == 1:
        return heap.pop()
    return heapreplace(heap, heap.pop() if heap else None)


def heappushpop(heap: list[Any], item: Any, /) -> Any:
    return heapreplace(heap, item) if heap and heap[0] < item else item


def heapify(heap: list[Any], /) -> None:
    for top in range(len(heap) // 2 - 1, -1, -1):
        _sink(heap, top, heap[top])


def _best(n: int, iterable: Iterable[Any], key: Any, largest: bool) -> list[Any]:
    """Gathers the items that beat the nth best so far, and now and then sorts them and drops all but n."""
    if n <= 0:
        return []
    kept: list[Any] = []
    room, bar, has_bar = 2 * n + 16, None, False
    for item in iterable:
        rank = item if key is None else key(item)
        if not has_bar or (bar < rank if largest else rank < bar):
            kept.append((rank, item))
            if len(kept) == room:
                kept.sort(key=_rank, reverse=largest)
                del kept[n:]
                bar, has_bar = kept[-1][0], True
    kept.sort(key=_rank, reverse=largest)
    return [item for _, item in kept[:n]]


def _rank(entry: tuple[Any, Any]) -> Any:
    return entry[0]


def nsmallest(n: int, iterable: Iterable[Any], key: Any = None) -> list[Any]:
    return _best(n, iterable, key, False)


def nlargest(n: int, iterable: Iterable[Any], key: Any = None) -> list[Any]:
    return _best(n, iterable, key, True)


class _Reversed:
    def __init__(self, key: Any) -> None:
        self.key = key

    def __eq__(self, other: Any) -> Any:
        return self.key == other.key

    def __lt__(self, other: Any) -> Any:
        return other.key < self.key


def merge(*iterables: Iterable[Any], key: Any = None, reverse: bool = False) -> Iterator[Any]:
    heap: list[Any] = []

    def advance(order: int, iterator: Iterator[Any]) -> None:
        for item in iterator:
            rank = item if key is None else key(item)
            heappush(heap, (_Reversed(rank) if reverse else rank, order, item, iterator))
            return

    for order, iterable in enumerate(iterables):
        advance(order, iter(iterable))
    while heap:
        _, order, item, iterator = heappop(heap)
        yield item
        advance(order, iterator)
