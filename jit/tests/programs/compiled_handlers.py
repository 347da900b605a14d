# Handlers, context managers and attribute probes, while the classes that they depend on change.
import sys


class Failure(Exception):
    pass


class Worse(Failure, KeyError):
    pass


class Manager:
    def __init__(self, swallows):
        self.swallows = swallows

    def __enter__(self):
        return self.swallows

    def __exit__(self, kind, error, traceback):
        seen.append(kind and kind.__name__)
        return kind is not None and issubclass(kind, self.swallows)


class Static:
    __enter__ = staticmethod(lambda: Failure)
    __exit__ = staticmethod(lambda *details: True)


KINDS = [None, Failure, Worse, KeyError, IndexError, ValueError, TypeError, OSError, StopIteration, EOFError, NameError]
CAUGHT = (KeyError, IndexError)
seen = []


def attempt(kind, manager):
    try:
        try:
            with manager as entered:
                if kind:
                    raise kind(entered.__name__)
        except CAUGHT:
            seen.append(("lookup", type(sys.exception()).__name__))
            raise Failure
        except Failure as error:
            seen.append(error.args)
    except Exception as error:
        seen.append((type(error).__name__, type(error.__context__).__name__))
    finally:
        seen.append(sys.exception())


for turn in range(900):
    seen.clear()
    for kind in KINDS:
        attempt(kind, Static() if turn % 7 == 3 else Manager([ValueError, Worse][turn & 1]))
    if turn == 300:
        CAUGHT = EOFError
    if turn == 500:
        Manager.__exit__ = lambda self, *details: seen.append("replaced")
    if turn == 700:
        CAUGHT = (KeyError, int)
    if turn % 200 in (98, 99, 101):
        print(turn, seen)


class Plain:
    shared = "class"

    def __init__(self, own):
        if own:
            self.own = own


class Slotted:
    __slots__ = ["own"]


class Lazy(Plain):
    @property
    def own(self):
        raise AttributeError


class Anything(Plain):
    def __getattr__(self, name):
        return name


def probe(thing):
    found = [hasattr(thing, "own"), hasattr(thing, "shared"), hasattr(thing, "late"), hasattr(thing, "append")]
    try:
        found.append(getattr(thing, "own"))
    except AttributeError:
        found.append("raised")
    return found, getattr(thing, "own", 0), getattr(thing, "shared", None), getattr(thing, "late", 0.5)


things = [Plain(0), Plain(3), Slotted(), Lazy(0), Anything(0), type("Row", (list,), {})(), 4]
for turn in range(600):
    results = [probe(thing) for thing in things]
    if turn % 100 == 99:
        print(results)
    if turn == 100:
        things[2].own = things[0].late = "set"
    if turn == 200:
        Plain.late = 7
    if turn == 300:
        del Plain.shared, things[1].own
    if turn == 400:
        Plain.__getattr__ = lambda self, name: "hook"
