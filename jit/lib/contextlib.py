"""Helpers for `with` statements."""

from __future__ import annotations

import sys as _sys
from functools import wraps as _wraps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class ContextDecorator:
    def _recreate_cm(self) -> Any:
        return self

    def __call__(self, function: Any) -> Any:
        def inside(*args: Any, **keywords: Any) -> Any:
            with self._recreate_cm():
                return function(*args, **keywords)

        return _wraps(function)(inside)


class _GeneratorContext(ContextDecorator):
    def __init__(self, start: Any) -> None:
        self._start, self._generator = start, start()

    def _recreate_cm(self) -> Any:
        return _GeneratorContext(self._start)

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


class ExitStack:
    def __init__(self) -> None:
        self._exits: list[Any] = []

    def enter_context(self, cm: Any) -> Any:
        cls = type(cm)
        if not (hasattr(cls, "__enter__") and hasattr(cls, "__exit__")):
            name = f"{cls.__module__}.{cls.__qualname__}"
            raise TypeError(f"{name!r} object does not support the context manager protocol")
        entered = cls.__enter__(cm)
        self.push(cm)
        return entered

    def push(self, exit: Any) -> Any:
        method = getattr(type(exit), "__exit__", None)
        self._exits.append(exit if method is None else lambda kind, error, at: method(exit, kind, error, at))
        return exit

    def callback(self, callback: Any, /, *args: Any, **keywords: Any) -> Any:
        def leave(kind: Any, error: Any, traceback: Any) -> None:
            callback(*args, **keywords)

        self._exits.append(leave)
        return callback

    def pop_all(self) -> ExitStack:
        heir = type(self)()
        heir._exits, self._exits = self._exits, []
        return heir

    def close(self) -> None:
        self.__exit__(None, None, None)

    def __enter__(self) -> ExitStack:
        return self

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        pending, handled = error, _sys.exception()
        while self._exits:
            details = (None, None, None) if pending is None else (type(pending), pending, pending.__traceback__)
            try:
                if self._exits.pop()(*details):
                    pending = None
            except BaseException as raised:
                _chain(raised, handled, pending)
                pending = raised
        if pending is None or pending is error:
            return pending is not error
        # Raising it here would give it the context of this frame.
        context = pending.__context__
        try:
            raise pending
        finally:
            pending.__context__ = context


def _chain(raised: Any, handled: Any, pending: Any) -> None:
    """Gives an exception the context that it would have if it had been raised while `pending` was being handled."""
    while raised is not pending and raised.__context__ is not pending and raised.__context__ is not None:
        if raised.__context__ is handled:
            raised.__context__ = pending
            return
        raised = raised.__context__
