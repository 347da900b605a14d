"""Attributes that CPython's classes have and the library's lack."""

from _native import unsupported


def refuse(cls: type, names: str) -> None:
    """Makes each name, of those separated by spaces, stop the program when it is read from an instance."""
    for name in names.split():
        setattr(cls, name, _refusing(f"{cls.__name__}.{name}"))


def _refusing(feature: str) -> property:
    return property(lambda _: unsupported(feature))
