import shop

from .. import PRICE

print("loading wheel")


def cost():
    return PRICE, shop.PRICE
