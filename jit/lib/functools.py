"""Functions that make or wrap other functions."""

from __future__ import annotations

from _native import pop_first as _pop_first
from _native import unsupported as _unsupported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

WRAPPER_ASSIGNMENTS = ("__module__", "__name__", "__qualname__", "__doc__")
WRAPPER_UPDATES = ("__dict__",)
_ABSENT: Any = object()


def reduce(function: Any, iterable: Iterable[Any], /, initial: Any = _ABSENT) -> Any:
    iterator = iter(iterable)
    result = next(iterator, _ABSENT) if initial is _ABSENT else initial
    if result is _ABSENT:
        raise TypeError("reduce() of empty iterable with no initial value")
    for item in iterator:
        result = function(result, item)
    return result


def update_wrapper(
    wrapper: Any, wrapped: Any, assigned: Any = WRAPPER_ASSIGNMENTS, updated: Any = WRAPPER_UPDATES
) -> Any:
    for name in assigned:
        if hasattr(wrapped, name):
            setattr(wrapper, name, getattr(wrapped, name))
    for name in updated:
        getattr(wrapper, name).update(getattr(wrapped, name, {}))
    wrapper.__wrapped__ = wrapped
    return wrapper


def wraps(wrapped: Any, assigned: Any = WRAPPER_ASSIGNMENTS, updated: Any = WRAPPER_UPDATES) -> Any:
    return lambda wrapper: update_wrapper(wrapper, wrapped, assigned, updated)


class partial:
    def __init__(self, func: Any, /, *args: Any, **keywords: Any) -> None:
        if not callable(func):
            raise TypeError("the first argument must be callable")
        if type(func) is partial:
            func, args, keywords = func.func, func.args + args, func.keywords | keywords
        self.func: Any = func
        self.args: tuple[Any, ...] = args
        self.keywords: dict[str, Any] = keywords

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        if keywords:
            return self.func(*(self.args + args), **(self.keywords | keywords))
        if self.keywords:
            return self.func(*(self.args + args), **self.keywords)
        return self.func(*(self.args + args))

    def __repr__(self) -> str:
        parts = [
            repr(self.func),
            *map(repr, self.args),
            *[f"{name}={value!r}" for name, value in self.keywords.items()],
        ]
        return f"functools.partial({', '.join(parts)})"


class _Compared:
    def __init__(self, obj: Any, compare: Any) -> None:
        self.obj, self._compare = obj, compare

    def __lt__(self, other: Any) -> Any:
        return self._compare(self.obj, other.obj) < 0

    def __le__(self, other: Any) -> Any:
        return self._compare(self.obj, other.obj) <= 0

    def __eq__(self, other: Any) -> Any:
        return self._compare(self.obj, other.obj) == 0

    def __gt__(self, other: Any) -> Any:
        return self._compare(self.obj, other.obj) > 0

    def __ge__(self, other: Any) -> Any:
        return self._compare(self.obj, other.obj) >= 0


def cmp_to_key(mycmp: Any) -> Any:
    return lambda obj: _Compared(obj, mycmp)


def total_ordering(cls: Any) -> Any:
    def derived(root: str, name: str) -> Any:
        opposite, includes_equal = name[2] != root[2], name[3] == "e"
        # The root or its negation is the answer, except perhaps for equal operands.
        is_exact = opposite and (root[3] == "e") != includes_equal

        def compare(self: Any, other: Any) -> Any:
            result = getattr(type(self), root)(self, other)
            if result is NotImplemented:
                return result
            result = not result if opposite else result
            if is_exact:
                return result
            return (result or self == other) if includes_equal else (result and self != other)

        compare.__name__ = name
        return compare

    names = ("__lt__", "__le__", "__gt__", "__ge__")
    defined = [name for name in names if getattr(cls, name, None) is not getattr(object, name, None)]
    if not defined:
        raise ValueError("must define at least one ordering operation: < > <= >=")
    for name in names:
        if name not in defined:
            setattr(cls, name, derived(defined[0], name))
    return cls


class _Cache:
    """Results in the order of their last use, if their number is limited."""

    Info: Any = None

    def __init__(self, maxsize: int | None, typed: bool) -> None:
        self.maxsize, self.typed = maxsize, typed
        self.clear()

    def clear(self) -> None:
        self.results: dict[Any, Any] = {}
        self.hits = self.misses = 0

    def info(self) -> Any:
        if _Cache.Info is None:
            from collections import namedtuple

            CacheInfo = namedtuple("CacheInfo", "hits misses maxsize currsize")
            _Cache.Info = CacheInfo
        return _Cache.Info(self.hits, self.misses, self.maxsize, len(self.results))

    def wrap(self, function: Any) -> Any:
        def wrapper(*args: Any, **keywords: Any) -> Any:
            key: Any = args
            if keywords or self.typed:
                values = (*args, *keywords.values())
                key = (_ABSENT, *keywords, _ABSENT, *values, *(map(type, values) if self.typed else ()))
            elif len(args) == 1 and (type(args[0]) is int or type(args[0]) is str):
                key = args[0]
            results, limit = self.results, self.maxsize
            result = results.get(key, _ABSENT) if limit is None else results.pop(key, _ABSENT)
            if result is _ABSENT:
                self.misses += 1
                result = function(*args, **keywords) if keywords else function(*args)
            else:
                self.hits += 1
                if limit is None:
                    return result
            results[key] = result
            if limit is not None and len(results) > limit:
                _pop_first(results)
            return result

        wrapped = update_wrapper(wrapper, function)
        wrapped.cache_info, wrapped.cache_clear = self.info, self.clear
        wrapped.cache_parameters = lambda: {"maxsize": self.maxsize, "typed": self.typed}
        return wrapped


def lru_cache(maxsize: Any = 128, typed: bool = False) -> Any:
    if callable(maxsize):
        return _Cache(128, typed).wrap(maxsize)
    if maxsize is not None and not isinstance(maxsize, int):
        raise TypeError("Expected first argument to be an integer, a callable, or None")
    return lambda function: _Cache(maxsize and max(maxsize, 0), typed).wrap(function)


def cache(user_function: Any, /) -> Any:
    return _Cache(None, False).wrap(user_function)


def _most_specific(cls: type, registry: dict[Any, Any]) -> Any:
    """The registered class whose implementation serves a class."""
    fitting = [base for base in registry if issubclass(cls, base)]
    inherited = next(base for base in cls.__mro__ if base in registry)
    if all(base in cls.__mro__ for base in fitting):
        return inherited
    for candidate in fitting:
        if all(issubclass(candidate, base) for base in fitting):
            return candidate
    _unsupported("singledispatch between an abstract base class and an unrelated class")


def singledispatch(func: Any) -> Any:
    from _model import mappingproxy

    registry: dict[Any, Any] = {object: func}
    chosen: dict[type, Any] = {}

    def dispatch(cls: type) -> Any:
        if cls in chosen:
            return chosen[cls]
        found = registry[_most_specific(cls, registry)]
        # An abstract base class may gain virtual subclasses at any time.
        if all(type(base) is type or issubclass(cls, base) for base in registry):
            chosen[cls] = found
        return found

    def register(cls: Any, func: Any = None) -> Any:
        classes = getattr(cls, "__args__", (cls,))
        if hasattr(cls, "__origin__") or not all(isinstance(member, type) for member in classes):
            _unsupported("singledispatch on an annotation, or on anything but a class")
        if func is None:
            return lambda func: register(cls, func)
        registry.update(dict.fromkeys(classes, func))
        chosen.clear()
        return func

    def wrapper(*args: Any, **keywords: Any) -> Any:
        if not args:
            raise TypeError(f"{func.__name__} requires at least 1 positional argument")
        return dispatch(type(args[0]))(*args, **keywords)

    generic = update_wrapper(wrapper, func)
    generic.register, generic.dispatch, generic.registry = register, dispatch, mappingproxy(registry)
    return generic


class cached_property:
    def __init__(self, func: Any) -> None:
        self.func = func

    def __set_name__(self, owner: Any, name: str) -> None:
        self.attrname = name

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        value = self.func(instance)
        object.__setattr__(instance, self.attrname, value)
        return value
