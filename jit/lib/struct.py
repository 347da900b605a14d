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


def _place(format: str | bytes, buffer: Any, offset: int, action: str) -> slice:
    size, length = calcsize(format), len(buffer)
    if offset < -length:
        raise error(f"offset {offset} out of range for {length}-byte buffer")
    start = offset + length if offset < 0 else offset
    if start + size > length:
        needs = f"at least {start + size} bytes for {action}ing {size} bytes at offset {start}"
        name = "pack_into" if action == "pack" else "unpack_from"
        raise error(f"{name} requires a buffer of {needs} (actual buffer size is {length})")
    return slice(start, start + size)


def _bytes_of(buffer: Any) -> Any:
    return buffer.tobytes() if hasattr(buffer, "tobytes") else buffer


def unpack_from(format: str | bytes, /, buffer: Any, offset: int = 0) -> tuple[Any, ...]:
    buffer = _bytes_of(buffer)
    return unpack(format, buffer[_place(format, buffer, offset, "unpack")])


def pack_into(format: str | bytes, buffer: Any, offset: int, /, *values: Any) -> None:
    data = _bytes_of(buffer)
    data = data if data is buffer else bytearray(data)
    data[_place(format, data, offset, "pack")] = pack(format, *values)
    if data is not buffer:
        buffer[:] = type(buffer)(buffer.typecode, data)


def iter_unpack(format: str | bytes, buffer: Any, /) -> Iterator[tuple[Any, ...]]:
    size, data = calcsize(format), _bytes_of(buffer)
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
