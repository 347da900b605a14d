"""The tests of the `match` statement. Each gives the parts of a subject that fits its pattern, or `None`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ABSENT = object()
_MATCHED_WHOLE = (bool, bytearray, bytes, dict, float, frozenset, int, list, set, str, tuple)
_WHOLE_CLASSES = frozenset(_MATCHED_WHOLE)


def _implements(subject: object, protocol: str) -> bool:
    if subject is None or isinstance(subject, (str, int, float, list, tuple, dict, bytes, bytearray)):
        return False
    import collections.abc

    return isinstance(subject, getattr(collections.abc, protocol))


def sequence(subject: Any, count: int, star: int | None, wants_rest: bool) -> Any:
    if not (isinstance(subject, (tuple, list)) or _implements(subject, "Sequence")):
        return None
    if star is None:
        return tuple(subject) if len(subject) == count else None
    end = len(subject) - (count - star - 1)
    if end < star:
        return None
    if not wants_rest:
        return [None if at == star else subject[at if at < star else end + at - star - 1] for at in range(count)]
    items = subject if type(subject) is list else list(subject)
    return [*items[:star], items[star:end], *items[end:]]


def mapping(subject: Any, keys: tuple[Any, ...], wants_rest: bool) -> Any:
    if not (isinstance(subject, dict) or _implements(subject, "Mapping")) or len(subject) < len(keys):
        return None
    parts = []
    for key in keys:
        parts.append(subject.get(key, _ABSENT))
        if parts[-1] is _ABSENT:
            return None
    parts.append({key: subject[key] for key in subject if key not in keys} if wants_rest else None)
    return parts


def instance(subject: Any, cls: Any, count: int, names: tuple[str, ...]) -> Any:
    if not isinstance(cls, type):
        raise TypeError("called match pattern must be a class")
    if not isinstance(subject, cls):
        return None
    parts = []
    if count == 1 and type(cls) is type and cls in _WHOLE_CLASSES:
        parts.append(subject)
    elif count:
        positional: Any = getattr(cls, "__match_args__", None)
        allowed = len(positional) if positional is not None else int(issubclass(cls, _MATCHED_WHOLE))
        if count > allowed:
            accepted = f"{allowed} positional sub-pattern{'s' * (allowed != 1)}"
            raise TypeError(f"{cls.__name__}() accepts {accepted} ({count} given)")
        if positional is None:
            parts.append(subject)
        else:
            names = positional[:count] + names
    for name in names:
        parts.append(getattr(subject, name, _ABSENT))
        if parts[-1] is _ABSENT:
            return None
    return parts
