"""Tokenizes, parses and compares modules of the standard library. Argument: how many modules."""

import ast
import difflib
import io
import sys
import tokenize
import zlib
from pathlib import Path


def main(count: int) -> None:
    checksum = 0
    modules = [path for path in sorted(Path(ast.__file__).parent.glob("*.py")) if 8_000 < path.stat().st_size < 40_000]
    for index in range(count):
        source = modules[index % len(modules)].read_text(encoding="latin-1")
        tokens = [token.string for token in tokenize.generate_tokens(io.StringIO(source).readline)]
        rewritten = ast.unparse(ast.parse(source))
        changes = difflib.unified_diff(source.splitlines(), rewritten.splitlines())
        checksum = zlib.adler32("".join([*tokens, *changes]).encode(), checksum)
    print(checksum)


main(int(sys.argv[1]))
