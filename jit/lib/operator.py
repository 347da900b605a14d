"""Python's operators as functions."""

from __future__ import annotations

from builtins import abs as abs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def lt(a: Any, b: Any, /) -> Any:
    return a < b


def le(a: Any, b: Any, /) -> Any:
    return a <= b


def eq(a: Any, b: Any, /) -> Any:
    return a == b


def ne(a: Any, b: Any, /) -> Any:
    return a != b


def gt(a: Any, b: Any, /) -> Any:
    return a > b


def ge(a: Any, b: Any, /) -> Any:
    return a >= b


def is_(a: Any, b: Any, /) -> Any:
    return a is b


def is_not(a: Any, b: Any, /) -> Any:
    return a is not b


def add(a: Any, b: Any, /) -> Any:
    return a + b


def iadd(a: Any, b: Any, /) -> Any:
    a += b
    return a


def sub(a: Any, b: Any, /) -> Any:
    return a - b


def isub(a: Any, b: Any, /) -> Any:
    a -= b
    return a


def mul(a: Any, b: Any, /) -> Any:
    return a * b


def imul(a: Any, b: Any, /) -> Any:
    a *= b
    return a


def matmul(a: Any, b: Any, /) -> Any:
    return a @ b


def truediv(a: Any, b: Any, /) -> Any:
    return a / b


def floordiv(a: Any, b: Any, /) -> Any:
    return a // b


def mod(a: Any, b: Any, /) -> Any:
    return a % b


def pow(a: Any, b: Any, /) -> Any:
    return a**b


def lshift(a: Any, b: Any, /) -> Any:
    return a << b


def rshift(a: Any, b: Any, /) -> Any:
    return a >> b


def and_(a: Any, b: Any, /) -> Any:
    return a & b


def iand(a: Any, b: Any, /) -> Any:
    a &= b
    return a


def or_(a: Any, b: Any, /) -> Any:
    return a | b


def ior(a: Any, b: Any, /) -> Any:
    a |= b
    return a


def xor(a: Any, b: Any, /) -> Any:
    return a ^ b


def ixor(a: Any, b: Any, /) -> Any:
    a ^= b
    return a


def imatmul(a: Any, b: Any, /) -> Any:
    a @= b
    return a


def itruediv(a: Any, b: Any, /) -> Any:
    a /= b
    return a


def ifloordiv(a: Any, b: Any, /) -> Any:
    a //= b
    return a


def imod(a: Any, b: Any, /) -> Any:
    a %= b
    return a


def ipow(a: Any, b: Any, /) -> Any:
    a **= b
    return a


def ilshift(a: Any, b: Any, /) -> Any:
    a <<= b
    return a


def irshift(a: Any, b: Any, /) -> Any:
    a >>= b
    return a


def call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)


def neg(a: Any, /) -> Any:
    return -a


def pos(a: Any, /) -> Any:
    return +a


def invert(a: Any, /) -> Any:
    return ~a


def not_(a: Any, /) -> Any:
    return not a


def truth(a: Any, /) -> Any:
    return bool(a)


def is_none(a: Any, /) -> Any:
    return a is None


def is_not_none(a: Any, /) -> Any:
    return a is not None


def index(a: Any, /) -> Any:
    return range(a).stop


def contains(a: Any, b: Any, /) -> Any:
    return b in a


def getitem(a: Any, b: Any, /) -> Any:
    return a[b]


def setitem(a: Any, b: Any, c: Any, /) -> Any:
    a[b] = c


def delitem(a: Any, b: Any, /) -> Any:
    del a[b]


inv = invert


def itemgetter(item: Any, /, *items: Any) -> Any:
    if not items:
        return lambda container: container[item]
    if len(items) == 1:
        (second,) = items
        return lambda container: (container[item], container[second])
    keys = (item, *items)
    return lambda container: tuple([container[key] for key in keys])


def attrgetter(attribute: str, /, *attributes: str) -> Any:
    if len(attributes) == 1:
        first, second = attrgetter(attribute), attrgetter(*attributes)
        return lambda owner: (first(owner), second(owner))
    if attributes:
        getters = [attrgetter(name) for name in (attribute, *attributes)]
        return lambda owner: tuple([getter(owner) for getter in getters])
    path, _, name = attribute.rpartition(".")
    if not path:
        return lambda owner: getattr(owner, name)
    parent = attrgetter(path)
    return lambda owner: getattr(parent(owner), name)


def methodcaller(name: str, /, *args: Any, **kwargs: Any) -> Any:
    return lambda owner: getattr(owner, name)(*args, **kwargs)
