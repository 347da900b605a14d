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
    """A position in contents that a subclass keeps, through `_contents`, `_store` and `_cut`."""

    _contents: Any
    _store: Any
    _cut: Any
    _NEWLINE: Any

    def __init__(self) -> None:
        self.__position = 0
        self.closed = False

    def flush(self) -> None:
        if self.closed:
            raise ValueError("I/O operation on closed file" + ("" if isinstance(self, StringIO) else "."))

    def _write(self, data: Any) -> int:
        _MemoryFile.flush(self)
        if data:
            self._store(self.__position, data)
            self.__position += len(data)
        return len(data)

    def writelines(self: Any, lines: Iterable[Any], /) -> None:
        for line in lines:
            self.write(line)

    def __take(self, size: int | None, line: bool) -> Any:
        _MemoryFile.flush(self)
        contents, start = self._contents(), self.__position
        end = (line and contents.find(self._NEWLINE, start) + 1) or len(contents)
        data = contents[start : end if size is None or size < 0 else min(end, start + size)]
        self.__position = start + len(data)
        return bytes(data) if type(data) is bytearray else data

    def read(self, size: int | None = -1, /) -> Any:
        return self.__take(size, False)

    def readline(self, size: int | None = -1, /) -> Any:
        return self.__take(size, True)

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
        if offset and whence and isinstance(self, StringIO):
            raise OSError("Can't do nonzero cur-relative seeks")
        position = _MemoryFile.tell(self)
        self.__position = max(offset + (len(self._contents()) if whence == 2 else position if whence else 0), 0)
        return self.__position

    def truncate(self, size: int | None = None, /) -> int:
        size = self.__position if size is None else size
        if size < 0:
            raise ValueError(f"Negative size value {size}")
        _MemoryFile.flush(self)
        self._cut(size)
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
    """Writes that follow one another wait in `__parts`, to go from `__start` to `__end` of the text when it is read."""

    _NEWLINE = "\n"

    def __init__(self, initial_value: str | None = "", newline: str | None = "\n") -> None:
        if newline != "\n":
            _unsupported("translating newlines in a StringIO")
        if initial_value is not None and not isinstance(initial_value, str):
            raise TypeError(f"initial_value must be str or None, not {type(initial_value).__name__}")
        super().__init__()
        self.__text, self.__start, self.__end = initial_value or "", 0, 0
        self.__parts: list[str] = []

    def _contents(self) -> str:
        if self.__parts:
            text, start = self.__text, self.__start
            before = text[:start] if start <= len(text) else text.ljust(start, "\0")
            self.__text = before + "".join(self.__parts)
            if self.__end < len(text):
                self.__text += text[self.__end :]
            self.__parts = []
        return self.__text

    def _store(self, start: int, text: str) -> None:
        if start != self.__end or not self.__parts:
            self._contents()
            self.__start = start
        self.__parts.append(text)
        self.__end = start + len(text)

    def _cut(self, size: int) -> None:
        self.__text = self._contents()[:size]

    def getvalue(self) -> str:
        _MemoryFile.flush(self)
        return self._contents()

    def write(self, text: str, /) -> int:
        if not isinstance(text, str):
            raise TypeError(f"string argument expected, got '{type(text).__name__}'")
        return self._write(text)


class BytesIO(_MemoryFile):
    _NEWLINE = b"\n"

    def __init__(self, initial_bytes: bytes | None = b"") -> None:
        super().__init__()
        self.__bytes = bytearray().join([] if initial_bytes is None else [initial_bytes])

    def _contents(self) -> bytearray:
        return self.__bytes

    def _store(self, start: int, data: bytes) -> None:
        if start > len(self.__bytes):
            self.__bytes += bytes(start - len(self.__bytes))
        self.__bytes[start : start + len(data)] = data

    def _cut(self, size: int) -> None:
        del self.__bytes[size:]

    def getvalue(self) -> bytes:
        _MemoryFile.flush(self)
        return bytes(self.__bytes)

    def write(self, data: bytes, /) -> int:
        return self._write(data if type(data) is bytes else b"".join([data]))

    def readinto(self, buffer: bytearray, /) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


_refuse(StringIO, "detach encoding errors fileno line_buffering newlines")
_refuse(BytesIO, "detach fileno getbuffer read1 readinto1")
