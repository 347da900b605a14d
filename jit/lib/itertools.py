"""Building blocks for iteration. Each function checks its arguments at once and gives an iterator."""

from __future__ import annotations

from _native import combinations as combinations
from _native import combinations_with_replacement as combinations_with_replacement
from _native import permutations as permutations
from _native import product as product

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

_ABSENT: Any = object()
_LINK_ITEMS = 255


def count(start: Any = 0, step: Any = 1) -> Iterator[Any]:
    while True:
        yield start
        start = start + step


def cycle(iterable: Iterable[Any], /) -> Iterator[Any]:
    def items(iterator: Iterator[Any]) -> Iterator[Any]:
        seen = []
        for item in iterator:
            seen.append(item)
            yield item
        while seen:
            for item in seen:
                yield item

    return items(iter(iterable))


def repeat(object: Any, times: int | None = None) -> Iterator[Any]:
    return (object for _ in (count() if times is None else range(times)))


def _flatten(iterables: Iterable[Iterable[Any]]) -> Iterator[Any]:
    return (item for iterable in iterables for item in iterable)


def chain(*iterables: Iterable[Any]) -> Iterator[Any]:
    return _flatten(iterables)


chain.from_iterable = _flatten  # type: ignore[attr-defined]


def accumulate(iterable: Iterable[Any], func: Any = None, *, initial: Any = None) -> Iterator[Any]:
    def totals(iterator: Iterator[Any]) -> Iterator[Any]:
        total = next(iterator, _ABSENT) if initial is None else initial
        if total is not _ABSENT:
            yield total
            for item in iterator:
                total = total + item if func is None else func(total, item)
                yield total

    return totals(iter(iterable))


def compress(data: Iterable[Any], selectors: Iterable[Any]) -> Iterator[Any]:
    return (item for item, selected in zip(data, selectors) if selected)


def filterfalse(predicate: Any, iterable: Iterable[Any], /) -> Iterator[Any]:
    return (item for item in iterable if not (item if predicate is None else predicate(item)))


def starmap(function: Any, iterable: Iterable[Any], /) -> Iterator[Any]:
    return (function(*arguments) for arguments in iterable)


def takewhile(predicate: Any, iterable: Iterable[Any], /) -> Iterator[Any]:
    def items(iterator: Iterator[Any]) -> Iterator[Any]:
        for item in iterator:
            if not predicate(item):
                return
            yield item

    return items(iter(iterable))


def dropwhile(predicate: Any, iterable: Iterable[Any], /) -> Iterator[Any]:
    def items(iterator: Iterator[Any]) -> Iterator[Any]:
        dropping = True
        for item in iterator:
            dropping = dropping and predicate(item)
            if not dropping:
                yield item

    return items(iter(iterable))


def islice(iterable: Iterable[Any], /, *bounds: int | None) -> Iterator[Any]:
    def items(iterator: Iterator[Any], wanted: int, stop: int, step: int) -> Iterator[Any]:
        if stop == 0:
            return
        position = 0
        for item in iterator:
            if position == wanted:
                yield item
                wanted += step
            position += 1
            if position == stop:
                return

    part = slice(*bounds)
    if part.stop is not None and not (isinstance(part.stop, int) and part.stop >= 0):
        raise ValueError("Stop argument for islice() must be None or an integer: 0 <= x <= sys.maxsize.")
    if part.start is not None and not (isinstance(part.start, int) and part.start >= 0):
        raise ValueError("Indices for islice() must be None or an integer: 0 <= x <= sys.maxsize.")
    if part.step is not None and not (isinstance(part.step, int) and part.step > 0):
        raise ValueError("Step for islice() must be a positive integer or None.")
    start = part.start or 0
    return items(iter(iterable), start, -1 if part.stop is None else max(start, part.stop), part.step or 1)


def pairwise(iterable: Iterable[Any], /) -> Iterator[Any]:
    def pairs(iterator: Iterator[Any]) -> Iterator[Any]:
        for previous in iterator:
            for item in iterator:
                yield previous, item
                previous = item
            return

    return pairs(iter(iterable))


def batched(iterable: Iterable[Any], n: int, *, strict: bool = False) -> Iterator[Any]:
    def batches(iterator: Iterator[Any]) -> Iterator[Any]:
        batch = []
        for item in iterator:
            batch.append(item)
            if len(batch) == n:
                yield tuple(batch)
                batch = []
        if batch:
            if strict:
                raise ValueError("batched(): incomplete batch")
            yield tuple(batch)

    if n < 1:
        raise ValueError("n must be at least one")
    return batches(iter(iterable))


def zip_longest(*iterables: Iterable[Any], fillvalue: Any = None) -> Iterator[Any]:
    def rows(iterators: list[Iterator[Any]]) -> Iterator[Any]:
        unfinished = len(iterators)
        while unfinished:
            row = []
            for index, iterator in enumerate(iterators):
                item = next(iterator, _ABSENT)
                if item is _ABSENT:
                    unfinished -= 1
                    if not unfinished:
                        return
                    iterators[index], item = repeat(fillvalue), fillvalue
                row.append(item)
            yield tuple(row)

    def pairs(left: Iterator[Any], right: Iterator[Any]) -> Iterator[Any]:
        for item in left:
            for other in right:
                yield item, other
                break
            else:
                yield item, fillvalue
                for item in left:
                    yield item, fillvalue
                return
        for other in right:
            yield fillvalue, other

    iterators = [iter(iterable) for iterable in iterables]
    return pairs(*iterators) if len(iterators) == 2 else rows(iterators)


class _tee:
    """A place in a chain of links. A link holds the items that have been fetched, and when it is full, the next."""

    def __init__(self, iterator: Iterator[Any], link: list[Any], index: int) -> None:
        self._iterator, self._link, self._index = iterator, link, index

    def __copy__(self) -> _tee:
        return _tee(self._iterator, self._link, self._index)

    def __iter__(self) -> _tee:
        return self

    def __next__(self) -> Any:
        link, index = self._link, self._index
        if index == len(link):
            link.append([] if index == _LINK_ITEMS else next(self._iterator))
        if index == _LINK_ITEMS:
            self._link, self._index = link[index], 0
            return self.__next__()
        self._index = index + 1
        return link[index]


def tee(iterable: Iterable[Any], n: int = 2, /) -> tuple[Iterator[Any], ...]:
    if n < 0:
        raise ValueError("n must be >= 0")
    iterator = iter(iterable)
    first = iterator if type(iterator) is _tee else _tee(iterator, [], 0)
    return tuple([first.__copy__() for _ in range(n)])


class groupby:
    def __init__(self, iterable: Iterable[Any], key: Any = None) -> None:
        self._iterator, self._function = iter(iterable), key
        self._item = self._key = self._group_key = _ABSENT
        self._groups = 0

    def __iter__(self) -> groupby:
        return self

    def _is_in_group(self) -> Any:
        """Whether the item in hand, which is fetched if there is none, belongs to the latest group."""
        if self._item is _ABSENT:
            item = next(self._iterator)
            self._key = item if self._function is None else self._function(item)
            self._item = item
        return self._group_key is self._key or (self._group_key is not _ABSENT and self._group_key == self._key)

    def __next__(self) -> tuple[Any, Iterator[Any]]:
        self._groups += 1
        while self._is_in_group():
            self._item = _ABSENT
        self._group_key = self._key
        return self._key, self._group(self._groups)

    def _group(self, number: int) -> Iterator[Any]:
        try:
            while self._groups == number and self._is_in_group():
                item, self._item = self._item, _ABSENT
                yield item
        except StopIteration:
            return
