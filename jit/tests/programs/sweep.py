"""Applies functions to every combination of samples. Prints a digest for each, or with an argument, every outcome."""

import sys


def outcome(function, arguments):
    try:
        return repr(function(*arguments))
    except Exception as error:
        return type(error).__name__


def sweep(functions, *samples):
    rows = [()]
    for values in samples:
        rows = [row + (value,) for row in rows for value in values]
    for name, function in functions.items():
        outcomes = [outcome(function, row) for row in rows]
        if sys.argv[1:]:
            for row, text in zip(rows, outcomes):
                print(name, row, text)
        else:
            print(name, len(rows), int.from_bytes("\n".join(outcomes).encode()) % (2**61 - 1))


def methods(names):
    return {name: lambda owner, *arguments, name=name: getattr(owner, name)(*arguments) for name in names.split()}


def changing(functions, copy):
    """Each function gets a copy of its first argument, which becomes part of the outcome."""

    def run(function, original, arguments):
        target = copy(original)
        return function(target, *arguments), target

    return {name: lambda first, *rest, f=function: run(f, first, rest) for name, function in functions.items()}
