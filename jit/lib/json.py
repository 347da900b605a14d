"""Reading and writing JSON."""

from __future__ import annotations

import _native
from _refusal import refuse as _refuse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class JSONDecodeError(ValueError):
    __module__ = "json.decoder"

    def __init__(self, msg: str, doc: str, pos: int) -> None:
        self.msg, self.doc, self.pos = msg, doc, pos
        self.lineno, self.colno = doc.count("\n", 0, pos) + 1, pos - doc.rfind("\n", 0, pos)
        super().__init__(f"{msg}: line {self.lineno} column {self.colno} (char {pos})")


class JSONEncoder:
    def __init__(
        self,
        *,
        ensure_ascii: bool = True,
        sort_keys: bool = False,
        indent: int | str | None = None,
        separators: tuple[str, str] | None = None,
        default: Any = None,
        **others: Any,
    ) -> None:
        _require_defaults(others, skipkeys=False, check_circular=True, allow_nan=True)
        self.ensure_ascii, self.sort_keys, self.indent = ensure_ascii, sort_keys, indent
        self._indent = " " * indent if isinstance(indent, int) else indent
        self.item_separator, self.key_separator = separators or (", " if indent is None else ",", ": ")
        if default is not None:
            self.default = default  # type: ignore[method-assign]

    def default(self, o: Any) -> Any:
        raise TypeError(f"Object of type {type(o).__name__} is not JSON serializable")

    def encode(self, o: Any) -> str:
        return _native.write_json(self, o)


def _require_defaults(options: dict[str, Any], **defaults: Any) -> None:
    for name, value in options.items():
        if name not in defaults or value != defaults[name]:
            _native.unsupported(f"the JSON option {name}")


_refuse(JSONEncoder, "allow_nan check_circular iterencode skipkeys")
_PLAIN = JSONEncoder()


def dumps(obj: Any, *, cls: Any = None, **options: Any) -> str:
    return ((cls or JSONEncoder)(**options) if cls or options else _PLAIN).encode(obj)


def dump(obj: Any, fp: Any, **options: Any) -> None:
    fp.write(dumps(obj, **options))


def loads(
    s: Any,
    *,
    object_hook: Any = None,
    object_pairs_hook: Any = None,
    parse_float: Any = None,
    parse_int: Any = None,
    **others: Any,
) -> Any:
    def as_dict(pairs: Any) -> Any:
        return object_hook(dict(pairs))

    _require_defaults(others, cls=None, parse_constant=None, strict=True)
    if isinstance(s, (bytes, bytearray)):
        if 0 in s[:4]:
            _native.unsupported("JSON in UTF-16 or UTF-32")
        s = s.decode("utf-8-sig")
    elif not isinstance(s, str):
        raise TypeError(f"the JSON object must be str, bytes or bytearray, not {type(s).__name__}")
    elif s.startswith("\ufeff"):
        raise JSONDecodeError("Unexpected UTF-8 BOM (decode using utf-8-sig)", s, 0)
    return _native.read_json(s, object_pairs_hook or (object_hook and as_dict), parse_float, parse_int)


def load(fp: Any, **options: Any) -> Any:
    return loads(fp.read(), **options)
