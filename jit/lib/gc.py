"""The collector's switches. It cannot be switched off, so they only remember their setting."""

from __future__ import annotations

from _native import collect as collect

_enabled = True


def enable() -> None:
    global _enabled
    _enabled = True


def disable() -> None:
    global _enabled
    _enabled = False


def isenabled() -> bool:
    return _enabled
