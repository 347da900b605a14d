"""Converting between values and C structs."""

from __future__ import annotations

from _native import calcsize as calcsize
from _native import pack as pack
from _native import unpack as unpack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


class error(Exception):
    pass


def _place(format: str | bytes, length: int, offset: int, action: str) -> slice:
    size = calcsize(format)
    if offset < -length:
        raise error(f"offset {offset} out of range for {length}-byte buffer")
    start = offset + length if offset < 0 else offset
    if start + size > length:
        needs = f"at least {start + size} bytes for {action}ing {size} bytes at offset {start}"
        name = "pack_into" if action == "pack" else "unpack_from"
        raise error(f"{name} requires a buffer of {needs} (actual buffer size is {length})")
    return slice(start, start + size)


def _place_in_array(format: str | bytes, array: Any, offset: int, action: str) -> tuple[slice, slice]:
    """The items that hold the bytes, and the place of the bytes in those."""
    width = array.itemsize
    place = _place(format, len(array) * width, offset, action)
    first = place.start // width
    return slice(first, -(-place.stop // width)), slice(place.start - first * width, place.stop - first * width)


def unpack_from(format: str | bytes, /, buffer: Any, offset: int = 0) -> tuple[Any, ...]:
    if not hasattr(buffer, "tobytes"):
        return unpack(format, buffer[_place(format, len(buffer), offset, "unpack")])
    items, place = _place_in_array(format, buffer, offset, "unpack")
    return unpack(format, buffer[items].tobytes()[place])


def pack_into(format: str | bytes, buffer: Any, offset: int, /, *values: Any) -> None:
    if not hasattr(buffer, "tobytes"):
        buffer[_place(format, len(buffer), offset, "pack")] = pack(format, *values)
        return
    items, place = _place_in_array(format, buffer, offset, "pack")
    covering = buffer[items]
    data = bytearray(covering)
    data[place] = pack(format, *values)
    buffer[items] = type(covering)(buffer.typecode, data)


def iter_unpack(format: str | bytes, buffer: Any, /) -> Iterator[tuple[Any, ...]]:
    size, data = calcsize(format), buffer.tobytes() if hasattr(buffer, "tobytes") else buffer
    if size == 0:
        raise error("cannot iteratively unpack with a struct of length 0")
    if len(data) % size:
        raise error(f"iterative unpacking requires a buffer of a multiple of {size} bytes")
    return (unpack(format, data[start : start + size]) for start in range(0, len(data), size))


class Struct:
    def __init__(self, format: str | bytes) -> None:
        self.size = calcsize(format)
        self.format = format.decode() if isinstance(format, bytes) else format

    def pack(self, *values: Any) -> bytes:
        return pack(self.format, *values)

    def pack_into(self, buffer: Any, offset: int, /, *values: Any) -> None:
        pack_into(self.format, buffer, offset, *values)

    def unpack(self, buffer: Any, /) -> tuple[Any, ...]:
        return unpack(self.format, buffer)

    def unpack_from(self, buffer: Any, offset: int = 0) -> tuple[Any, ...]:
        return unpack_from(self.format, buffer, offset)

    def iter_unpack(self, buffer: Any, /) -> Iterator[tuple[Any, ...]]:
        return iter_unpack(self.format, buffer)

    def __repr__(self) -> str:
        return f"Struct({self.format!r})"
