"""Packages, relative and circular imports, and `import *`."""
import sys

import shop.parts.wheel
from shop import *
from shop.parts import wheel as same

print(shop.parts.wheel is same is sys.modules["shop.parts.wheel"], same.__name__, same.__package__, __name__)
print(PRICE, same.cost(), "hidden" in globals(), shop.anything)
shop.PRICE = 10
print(PRICE, same.cost())
for name in ("no_such_module", "shop.no_such_part"):
    try:
        __import__(name)
    except ImportError as error:
        print(type(error).__name__, error, error.name)
try:
    from shop.parts import nothing
except ImportError as error:
    print(str(error).partition(" (")[0])
