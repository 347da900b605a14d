"""Files in memory."""

from __future__ import annotations

from builtins import open as open

from _native import unsupported as _unsupported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

SEEK_SET, SEEK_CUR, SEEK_END = 0, 1, 2


class UnsupportedOperation(OSError, ValueError):
    pass


class _MemoryFile:
    """Its contents are `_data` and then the `_appended` parts, which are joined only when something is read."""

    _NOTHING: Any
    _NEWLINE: Any
    _NULL: Any

    def __init__(self, contents: Any) -> None:
        self._data, self._position, self._size = contents, 0, len(contents)
        self._appended: list[Any] = []
        self.closed = False

    def flush(self) -> None:
        if self.closed:
            raise ValueError("I/O operation on closed file" + ("" if self._NOTHING == "" else "."))

    def getvalue(self) -> Any:
        _MemoryFile.flush(self)
        if self._appended:
            self._data += self._NOTHING.join(self._appended)
            self._appended = []
        return self._data

    def _write(self, data: Any) -> int:
        _MemoryFile.flush(self)
        start, end = self._position, self._position + len(data)
        if start == self._size:
            self._appended.append(data)
            self._size = end
        elif data:
            old = _MemoryFile.getvalue(self).ljust(start, self._NULL)
            self._data = old[:start] + data + old[end:]
            self._size = len(self._data)
        self._position = end
        return len(data)

    def writelines(self: Any, lines: Iterable[Any], /) -> None:
        for line in lines:
            self.write(line)

    def read(self, size: int | None = -1, /) -> Any:
        end = None if size is None or size < 0 else self._position + size
        data = _MemoryFile.getvalue(self)[self._position : end]
        self._position += len(data)
        return data

    def readline(self, size: int | None = -1, /) -> Any:
        length = (_MemoryFile.getvalue(self).find(self._NEWLINE, self._position) + 1 or self._size) - self._position
        return _MemoryFile.read(self, length if size is None or size < 0 else min(size, length))

    def readlines(self, hint: int | None = -1, /) -> list[Any]:
        if hint is not None and hint > 0:
            _unsupported("a hint to readlines of a file in memory")
        return list(self)

    def tell(self) -> int:
        _MemoryFile.flush(self)
        return self._position

    def seek(self, offset: int, whence: int = 0, /) -> int:
        if whence not in (0, 1, 2):
            raise ValueError(f"Invalid whence ({whence}, should be 0, 1 or 2)")
        if offset < 0 and whence == 0:
            raise ValueError(f"Negative seek position {offset}")
        if offset and whence and self._NOTHING == "":
            raise OSError("Can't do nonzero cur-relative seeks")
        self._position = max(offset + (0, self.tell(), self._size)[whence], 0)
        return self._position

    def truncate(self, size: int | None = None, /) -> int:
        size = self._position if size is None else size
        if size < 0:
            raise ValueError(f"Negative size value {size}")
        self._data = _MemoryFile.getvalue(self)[:size]
        self._size = len(self._data)
        return size

    def close(self) -> None:
        self.closed = True

    def readable(self) -> bool:
        return self.tell() >= 0

    writable = seekable = readable

    def isatty(self) -> bool:
        return False

    def __enter__(self) -> Any:
        _MemoryFile.flush(self)
        return self

    __iter__ = __enter__

    def __exit__(self, *_: Any) -> None:
        self.close()

    def __next__(self) -> Any:
        if line := self.readline():
            return line
        raise StopIteration


class StringIO(_MemoryFile):
    _NOTHING, _NEWLINE, _NULL = "", "\n", "\0"

    def __init__(self, initial_value: str | None = "", newline: str | None = "\n") -> None:
        if newline != "\n":
            _unsupported("translating newlines in a StringIO")
        if initial_value is not None and not isinstance(initial_value, str):
            raise TypeError(f"initial_value must be str or None, not {type(initial_value).__name__}")
        super().__init__(initial_value or "")

    def write(self, text: str, /) -> int:
        if not isinstance(text, str):
            raise TypeError(f"string argument expected, got '{type(text).__name__}'")
        return self._write(text)


class BytesIO(_MemoryFile):
    _NOTHING, _NEWLINE, _NULL = b"", b"\n", b"\0"

    def __init__(self, initial_bytes: bytes | None = b"") -> None:
        super().__init__(b"" if initial_bytes is None else b"".join([initial_bytes]))

    def write(self, data: bytes, /) -> int:
        return self._write(b"".join([data]))

    def readinto(self, buffer: bytearray, /) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
