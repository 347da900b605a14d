"""POSIX paths, as strs."""

from __future__ import annotations

import _native

sep, curdir, pardir = "/", ".", ".."
_MOST_LINKS = 40


def isabs(s: str) -> bool:
    return s.startswith("/")


def join(a: str, *parts: str) -> str:
    for part in parts:
        a = part if isabs(part) else a + part if not a or a.endswith("/") else a + "/" + part
    return a


def split(p: str) -> tuple[str, str]:
    cut = p.rfind("/") + 1
    return p[:cut].rstrip("/") or p[:cut], p[cut:]


def dirname(p: str) -> str:
    return split(p)[0]


def basename(p: str) -> str:
    return split(p)[1]


def splitext(p: str) -> tuple[str, str]:
    cut = p.rfind(".") if "." in basename(p).lstrip(".") else len(p)
    return p[:cut], p[cut:]


def normpath(path: str) -> str:
    slashes = len(path) - len(path.lstrip("/"))
    parts: list[str] = []
    for part in path.split("/"):
        if part == ".." and (slashes or (parts and parts[-1] != "..")):
            if parts:
                parts.pop()
        elif part not in ("", "."):
            parts.append(part)
    return "/" * (slashes if slashes < 3 else 1) + "/".join(parts) or "."


def abspath(path: str) -> str:
    return normpath(path if isabs(path) else join(_native.getcwd(), path))


def realpath(filename: str) -> str:
    resolved, pending, links = "/", join(_native.getcwd(), filename).split("/"), 0
    while pending:
        step = normpath(join(resolved, pending.pop(0)))
        if links < _MOST_LINKS and islink(step):
            pending[:0] = join(dirname(step), _native.readlink(step)).split("/")
            resolved, links = "/", links + 1
        else:
            resolved = step
    return resolved


def relpath(path: str, start: str = ".") -> str:
    to, origin = ([part for part in abspath(end).split("/") if part] for end in (path, start))
    while to and origin and to[0] == origin[0]:
        del to[0], origin[0]
    return "/".join([".."] * len(origin) + to) or "."


def _file_type(path: str) -> int | None:
    try:
        return _native.stat(path)[0] & 0o170000
    except (OSError, ValueError):
        return None


def exists(path: str) -> bool:
    return _file_type(path) is not None


def isfile(path: str) -> bool:
    return _file_type(path) == 0o100000


def isdir(s: str) -> bool:
    return _file_type(s) == 0o040000


def islink(path: str) -> bool:
    try:
        return bool(_native.readlink(path))
    except (OSError, ValueError):
        return False


def getsize(filename: str) -> int:
    return _native.stat(filename)[1]
