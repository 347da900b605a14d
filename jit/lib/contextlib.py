"""Helpers for `with` statements."""

from __future__ import annotations

import sys as _sys
from functools import wraps as _wraps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _GeneratorContext:
    def __init__(self, start: Any) -> None:
        self._start, self._generator = start, start()

    def __call__(self, function: Any) -> Any:
        def inside(*args: Any, **keywords: Any) -> Any:
            with _GeneratorContext(self._start):
                return function(*args, **keywords)

        return _wraps(function)(inside)

    def __enter__(self) -> Any:
        for value in self._generator:
            return value
        raise RuntimeError("generator didn't yield")

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> Any:
        try:
            next(self._generator) if kind is None else self._generator.throw(error)
        except StopIteration as stop:
            return kind is not None and stop is not error
        except BaseException as raised:
            if raised is error or (isinstance(error, StopIteration) and raised.__cause__ is error):
                return False
            raise
        self._generator.close()
        raise RuntimeError("generator didn't stop" + ("" if kind is None else " after throw()"))


def contextmanager(func: Any) -> Any:
    return _wraps(func)(lambda *args, **keywords: _GeneratorContext(lambda: func(*args, **keywords)))


class nullcontext:
    def __init__(self, enter_result: Any = None) -> None:
        self.enter_result = enter_result

    def __enter__(self) -> Any:
        return self.enter_result

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> Any:
        return None


class closing(nullcontext):
    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        self.enter_result.close()


class suppress(nullcontext):
    def __init__(self, *exceptions: type[BaseException]) -> None:
        self.enter_result, self._exceptions = None, exceptions

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        return isinstance(error, self._exceptions)


class redirect_stdout(nullcontext):
    _stream = "stdout"

    def __enter__(self) -> Any:
        self._previous = getattr(_sys, self._stream)
        setattr(_sys, self._stream, self.enter_result)
        return self.enter_result

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        setattr(_sys, self._stream, self._previous)


class redirect_stderr(redirect_stdout):
    _stream = "stderr"
