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
_PAGE = 256


class UnsupportedOperation(OSError, ValueError):
    pass


class _MemoryFile:
    """A position in contents that a subclass keeps, through `_fetch`, `_store` and `_cut`."""

    _size: int
    _fetch: Any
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
            if self.__position > self._size:
                self._size = self.__position
        return len(data)

    def writelines(self: Any, lines: Iterable[Any], /) -> None:
        for line in lines:
            self.write(line)

    def __take(self, size: int | None, line: bool) -> Any:
        _MemoryFile.flush(self)
        start = self.__position
        end = self._size if size is None or size < 0 else min(self._size, start + size)
        if end <= start:
            return self._NEWLINE[:0]
        data = self._fetch(start, end, line)
        self.__position = start + len(data)
        return data

    def read(self, size: int | None = -1, /) -> Any:
        return self.__take(size, False)

    def readline(self, size: int | None = -1, /) -> Any:
        return self.__take(size, True)

    def readlines(self, hint: int | None = -1, /) -> list[Any]:
        if hint is not None and hint > 0:
            _unsupported("a hint to readlines of a file in memory")
        if type(self) is not StringIO and type(self) is not BytesIO:
            return list(self)
        *lines, rest = self.read().split(self._NEWLINE)
        return [line + self._NEWLINE for line in lines] + ([rest] if rest else [])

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
        self.__position = max(offset + (self._size if whence == 2 else position if whence else 0), 0)
        return self.__position

    def truncate(self, size: int | None = None, /) -> int:
        size = self.__position if size is None else size
        if size < 0:
            raise ValueError(f"Negative size value {size}")
        _MemoryFile.flush(self)
        if size < self._size:
            self._cut(size)
            self._size = size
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
    """The text is in pages of equal length, so that a change copies little, and then `__parts` not yet put in pages."""

    _NEWLINE = "\n"

    def __init__(self, initial_value: str | None = "", newline: str | None = "\n") -> None:
        if newline != "\n":
            _unsupported("translating newlines in a StringIO")
        if initial_value is not None and not isinstance(initial_value, str):
            raise TypeError(f"initial_value must be str or None, not {type(initial_value).__name__}")
        super().__init__()
        self.__pages: list[str] = []
        self.__parts = [initial_value] if initial_value else []
        self._size = len(initial_value or "")

    def __paged(self) -> list[str]:
        pages = self.__pages
        if self.__parts:
            text = (pages.pop() if pages else "") + "".join(self.__parts)
            self.__parts.clear()
            for start in range(0, len(text), _PAGE):
                pages.append(text[start : start + _PAGE])
        return pages

    def _fetch(self, start: int, end: int, line: bool) -> str:
        if end - start == self._size and not line:
            return StringIO.getvalue(self)
        pages, text = self.__paged(), ""
        while start < end:
            page, offset = pages[start // _PAGE], start % _PAGE
            after = page.find("\n", offset) + 1 if line else 0
            text += page[offset : min(after or _PAGE, offset + end - start)]
            start = end if after else start + _PAGE - offset
        return text

    def _store(self, start: int, text: str) -> None:
        done = 0
        while start + done < self._size and done < len(text):
            pages, number, offset = self.__paged(), (start + done) // _PAGE, (start + done) % _PAGE
            page, piece = pages[number], text[done : done + _PAGE - offset]
            pages[number] = page[:offset] + piece + page[offset + len(piece) :]
            done += len(piece)
        if start > self._size:
            self.__parts.append("\0" * (start - self._size))
        if done < len(text):
            self.__parts.append(text[done:] if done else text)

    def _cut(self, size: int) -> None:
        pages = self.__paged() if size else self.__pages
        self.__parts.clear()
        del pages[size // _PAGE + 1 :]
        if pages:
            pages[-1] = pages[-1][: size % _PAGE]

    def getvalue(self) -> str:
        _MemoryFile.flush(self)
        text = "".join(self.__parts)
        if len(self.__parts) > 1:
            self.__parts[:] = [text]
        return "".join(self.__pages) + text

    def write(self, text: str, /) -> int:
        if not isinstance(text, str):
            raise TypeError(f"string argument expected, got '{type(text).__name__}'")
        return self._write(text)


class BytesIO(_MemoryFile):
    """The contents are a bytes, which can be shared, until they are changed."""

    _NEWLINE = b"\n"

    def __init__(self, initial_bytes: bytes | None = b"") -> None:
        super().__init__()
        self.__bytes: Any = b"".join([] if initial_bytes is None else [initial_bytes])
        self._size = len(self.__bytes)

    def __changeable(self) -> Any:
        if type(self.__bytes) is bytes:
            self.__bytes = bytearray(self.__bytes)
        return self.__bytes

    def _fetch(self, start: int, end: int, line: bool) -> Any:
        data = self.__bytes[start : (line and self.__bytes.find(b"\n", start, end) + 1) or end]
        return data if type(data) is bytes else bytes(data)

    def _store(self, start: int, data: bytes) -> None:
        contents = self.__changeable()
        if start < self._size:
            contents[start : start + len(data)] = data
        else:
            contents += data if start == self._size else bytes(start - self._size) + data

    def _cut(self, size: int) -> None:
        del self.__changeable()[size:]

    def getvalue(self) -> Any:
        _MemoryFile.flush(self)
        self.__bytes = bytes(self.__bytes)
        return self.__bytes

    def write(self, data: bytes, /) -> int:
        return self._write(data if type(data) is bytes else b"".join([data]))

    def readinto(self, buffer: bytearray, /) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


_refuse(StringIO, "detach encoding errors fileno line_buffering newlines")
_refuse(BytesIO, "detach fileno getbuffer read1 readinto1")
