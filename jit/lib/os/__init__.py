"""Files, folders and the environment."""

from __future__ import annotations

from os import path as path

import _native
from _native import getcwd as getcwd
from _native import getpid as getpid
from _native import mkdir as mkdir
from _native import readlink as readlink
from _native import remove as remove
from _native import rename as rename
from _native import rmdir as rmdir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

name, sep, curdir, pardir, pathsep, linesep, devnull = "posix", "/", ".", "..", ":", "\n", "/dev/null"
SEEK_SET, SEEK_CUR, SEEK_END = 0, 1, 2
environ = _native.environment()
unlink, replace, error = remove, rename, OSError


def getenv(key: str, default: Any = None) -> Any:
    return environ.get(key, default)


def listdir(path: str = ".") -> list[str]:
    return _native.listdir(path)


def makedirs(name: str, *, exist_ok: bool = False) -> None:
    parent = path.dirname(name.rstrip("/"))
    if parent and not path.exists(parent):
        makedirs(parent, exist_ok=True)
    if not (exist_ok and path.isdir(name)):
        mkdir(name)
