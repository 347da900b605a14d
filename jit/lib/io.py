"""Files in memory."""

from __future__ import annotations

from builtins import open as open

from _native import unsupported as _unsupported
from _refusal import refuse as _refuse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

SEEK_SET, SEEK_CUR, SEEK_END = 0, 1, 2


class UnsupportedOperation(OSError, ValueError):
    pass


class _MemoryFile:
    """Its contents are `__data` and then the `__appended` parts, which are joined only when something is read."""

    _NOTHING: Any
    _NEWLINE: Any
    _NULL: Any

    def __init__(self, contents: Any) -> None:
        self.__data, self.__position, self.__size = contents, 0, len(contents)
        self.__appended: list[Any] = []
        self.closed = False

    def flush(self) -> None:
        if self.closed:
            raise ValueError("I/O operation on closed file" + ("" if self._NOTHING == "" else "."))

    def getvalue(self) -> Any:
        _MemoryFile.flush(self)
        if self.__appended:
            self.__data += self._NOTHING.join(self.__appended)
            self.__appended = []
        return self.__data

    def _write(self, data: Any) -> int:
        _MemoryFile.flush(self)
        start, end = self.__position, self.__position + len(data)
        if start == self.__size:
            self.__appended.append(data)
            self.__size = end
        elif data:
            old = _MemoryFile.getvalue(self).ljust(start, self._NULL)
            self.__data = old[:start] + data + old[end:]
            self.__size = len(self.__data)
        self.__position = end
        return len(data)

    def writelines(self: Any, lines: Iterable[Any], /) -> None:
        for line in lines:
            self.write(line)

    def read(self, size: int | None = -1, /) -> Any:
        end = None if size is None or size < 0 else self.__position + size
        data = _MemoryFile.getvalue(self)[self.__position : end]
        self.__position += len(data)
        return data

    def readline(self, size: int | None = -1, /) -> Any:
        length = (_MemoryFile.getvalue(self).find(self._NEWLINE, self.__position) + 1 or self.__size) - self.__position
        return _MemoryFile.read(self, length if size is None or size < 0 else min(size, length))

    def readlines(self, hint: int | None = -1, /) -> list[Any]:
        if hint is not None and hint > 0:
            _unsupported("a hint to readlines of a file in memory")
        return list(self)

    def tell(self) -> int:
        _MemoryFile.flush(self)
        return self.__position

    def seek(self, offset: int, whence: int = 0, /) -> int:
        if whence not in (0, 1, 2):
            raise ValueError(f"Invalid whence ({whence}, should be 0, 1 or 2)")
        if offset < 0 and whence == 0:
            raise ValueError(f"Negative seek position {offset}")
        if offset and whence and self._NOTHING == "":
            raise OSError("Can't do nonzero cur-relative seeks")
        self.__position = max(offset + (0, self.tell(), self.__size)[whence], 0)
        return self.__position

    def truncate(self, size: int | None = None, /) -> int:
        size = self.__position if size is None else size
        if size < 0:
            raise ValueError(f"Negative size value {size}")
        self.__data = _MemoryFile.getvalue(self)[:size]
        self.__size = len(self.__data)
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


_refuse(StringIO, "detach encoding errors fileno line_buffering newlines")
_refuse(BytesIO, "detach fileno getbuffer read1 readinto1")
