__all__ = ["PRICE"]
PRICE = 3
hidden = True

from .parts import wheel


def __getattr__(name):
    if name != "anything":
        raise AttributeError(name)
    return "computed"
