"""Abstract base classes.

`ABCMeta` takes over `isinstance` only once some class has a virtual subclass. Until then the test stays one probe.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# For each abstract base class, its registered subclasses; and the answers given since the last registration.
_registered: dict[type, list[type]] = {}
_answers: dict[type, dict[type, bool]] = {}


def abstractmethod(function: Any) -> Any:
    function.__isabstractmethod__ = True
    return function


def _is_abstract(value: Any) -> bool:
    if isinstance(value, property):
        return any(map(_is_abstract, (value.fget, value.fset, value.fdel))) or isinstance(value, abstractproperty)
    if isinstance(value, (classmethod, staticmethod)):
        value = value.__func__
    return bool(getattr(value, "__isabstractmethod__", False))


class abstractproperty(property):
    pass


def abstractclassmethod(function: Any) -> Any:
    return classmethod(abstractmethod(function))


def abstractstaticmethod(function: Any) -> Any:
    return staticmethod(abstractmethod(function))


def _find_abstract_methods(cls: Any, namespace: Any) -> None:
    names = [name for name, value in namespace.items() if _is_abstract(value)]
    for base in cls.__bases__:
        names += [name for name in getattr(base, "__abstractmethods__", ()) if _is_abstract(getattr(cls, name, None))]
    cls.__abstractmethods__ = frozenset(names)


def update_abstractmethods(cls: Any) -> Any:
    if hasattr(cls, "__abstractmethods__"):
        _find_abstract_methods(cls, vars(cls))
    return cls


def _subclass_check(cls: Any, subclass: Any) -> bool:
    if not isinstance(subclass, type):
        raise TypeError("issubclass() arg 1 must be a class")
    answers = _answers.get(cls)
    if answers is None:
        answers = _answers[cls] = {}
    answer: Any = answers.get(subclass)
    if answer is None:
        answer = cls.__subclasshook__(subclass)
        if answer is NotImplemented:
            others = (*_registered.get(cls, ()), *type.__subclasses__(cls))
            answer = cls in subclass.__mro__ or issubclass(subclass, others)
        answers[subclass] = answer
    return bool(answer)


def _instance_check(cls: Any, instance: object) -> bool:
    return bool(cls.__subclasscheck__(type(instance)))


def _allow_virtual_subclasses(metaclass: Any) -> None:
    metaclass.__subclasscheck__ = _subclass_check
    metaclass.__instancecheck__ = _instance_check


class ABCMeta(type):
    def __new__(mcs, name: str, bases: tuple[type, ...], namespace: dict[str, Any], /, **keywords: Any) -> Any:
        cls = super().__new__(mcs, name, bases, namespace, **keywords)
        _find_abstract_methods(cls, namespace)
        if "__subclasshook__" in namespace:
            _allow_virtual_subclasses(ABCMeta)
        return cls

    def register(cls, subclass: Any) -> Any:
        if not isinstance(subclass, type):
            raise TypeError("Can only register classes")
        if not issubclass(subclass, cls):
            if issubclass(cls, subclass):
                raise RuntimeError("Refusing to create an inheritance cycle")
            _allow_virtual_subclasses(ABCMeta)
            _registered.setdefault(cls, []).append(subclass)
            _answers.clear()
        return subclass


class ABC(metaclass=ABCMeta):
    __slots__ = ()
