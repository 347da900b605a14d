"""Tokenizes, parses and compares modules of the standard library. Argument: how many modules."""

import ast
import difflib
import hashlib
import io
import sys
import tokenize
from pathlib import Path


def main(count: int) -> None:
    digest = hashlib.sha256()
    modules = [path for path in sorted(Path(ast.__file__).parent.glob("*.py")) if 8_000 < path.stat().st_size < 40_000]
    for index in range(count):
        source = modules[index % len(modules)].read_text(encoding="utf-8")
        tokens = [token.string for token in tokenize.generate_tokens(io.StringIO(source).readline)]
        rewritten = ast.unparse(ast.parse(source))
        changes = difflib.unified_diff(source.splitlines(), rewritten.splitlines())
        digest.update("".join([*tokens, *changes]).encode())
    print(digest.hexdigest())


main(int(sys.argv[1]))
