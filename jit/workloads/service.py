"""A small web service: a router, a few handlers and a template engine. `service.py [REQUESTS]`.

It has some tens of functions, and spends much of its time on strings and dicts in the runtime.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Scope = dict[str, Any]
    Handler = Callable[["Shop", dict[str, str]], str]

REQUESTS = 100000


class NotFound(Exception):
    pass


class Node:
    """A part of a template."""

    def render(self, scope: Scope, output: list[str]) -> None:
        raise NotImplementedError


class Text(Node):
    def __init__(self, text: str) -> None:
        self.text = text

    def render(self, scope: Scope, output: list[str]) -> None:
        output.append(self.text)


class Field(Node):
    def __init__(self, name: str) -> None:
        self.name = name

    def render(self, scope: Scope, output: list[str]) -> None:
        value = scope[self.name]
        output.append(escape(value) if isinstance(value, str) else str(value))


class Money(Field):
    def render(self, scope: Scope, output: list[str]) -> None:
        cents = scope[self.name]
        output.append("$%d.%02d" % (cents // 100, cents % 100))


class Block(Node):
    def __init__(self, name: str) -> None:
        self.name = name
        self.children: list[Node] = []

    def render(self, scope: Scope, output: list[str]) -> None:
        for child in self.children:
            child.render(scope, output)


class If(Block):
    def render(self, scope: Scope, output: list[str]) -> None:
        if scope[self.name]:
            super().render(scope, output)


class Each(Block):
    def render(self, scope: Scope, output: list[str]) -> None:
        for item in scope[self.name]:
            super().render(item, output)


def escape(text: str) -> str:
    if "&" in text or "<" in text:
        return text.replace("&", "&amp;").replace("<", "&lt;")
    return text


class Template:
    """Text with {name}, {$name}, {?name}...{/} and {*name}...{/}."""

    def __init__(self, source: str) -> None:
        self.root = Block("")
        open_blocks = [self.root]
        for piece in source.split("}"):
            text, _, tag = piece.partition("{")
            siblings = open_blocks[-1].children
            if text:
                siblings.append(Text(text))
            if tag == "/":
                open_blocks.pop()
            elif tag.startswith("?") or tag.startswith("*"):
                block = If(tag[1:]) if tag[0] == "?" else Each(tag[1:])
                siblings.append(block)
                open_blocks.append(block)
            elif tag:
                siblings.append(Money(tag[1:]) if tag[0] == "$" else Field(tag))

    def render(self, scope: Scope) -> str:
        output: list[str] = []
        self.root.render(scope, output)
        return "".join(output)


class Router:
    """A tree of path segments, in which `:name` matches any."""

    def __init__(self) -> None:
        self.children: dict[str, Router] = {}
        self.parameter = ""
        self.handler: Handler | None = None

    def add(self, pattern: str, handler: Handler) -> None:
        node = self
        for segment in pattern.split("/"):
            if segment.startswith(":"):
                node.parameter = segment[1:]
                segment = ":"
            if segment not in node.children:
                node.children[segment] = Router()
            node = node.children[segment]
        node.handler = handler

    def match(self, path: str, parameters: dict[str, str]) -> Handler:
        node = self
        for segment in path.split("/"):
            if segment in node.children:
                node = node.children[segment]
            elif node.parameter:
                parameters[node.parameter] = segment
                node = node.children[":"]
            else:
                raise NotFound(path)
        if node.handler is None:
            raise NotFound(path)
        return node.handler


PRODUCT = Template("<h1>{title}</h1><p>{$price}</p>{?stock}<p>{stock} in stock</p>{/}")
LISTING = Template("<h1>Page {page}</h1><ul>{*products}<li><a href=/products/{id}>{title}</a> {$price}</li>{/}</ul>")
RECEIPT = Template("<p>{count} of {title}: {$total}{?discounted}, after your discount{/}</p>")
MISSING = Template("<h1>There is no {what}</h1>")
PAGE_SIZE = 4


class Shop:
    def __init__(self) -> None:
        kinds = ["Kettle", "Teapot", "Cup & saucer", "Strainer", "Caddy", "Tray", "Spoon"]
        self.products: list[Scope] = [
            {"id": number, "title": kinds[number % 7], "price": 250 + number * 37 % 4000, "stock": number % 11}
            for number in range(200)
        ]
        self.revenue = 0

    def find(self, parameters: dict[str, str]) -> Scope:
        number = int(parameters["id"])
        if number >= len(self.products):
            raise NotFound("product %d" % number)
        return self.products[number]


def show_product(shop: Shop, parameters: dict[str, str]) -> str:
    return PRODUCT.render(shop.find(parameters))


def list_products(shop: Shop, parameters: dict[str, str]) -> str:
    page = int(parameters["page"])
    return LISTING.render({"page": page, "products": shop.products[page * PAGE_SIZE : (page + 1) * PAGE_SIZE]})


def buy_product(shop: Shop, parameters: dict[str, str]) -> str:
    product, count = shop.find(parameters), int(parameters["count"])
    total = product["price"] * count
    discounted = total > 10000
    if discounted:
        total -= total // 10
    shop.revenue += total
    return RECEIPT.render({"count": count, "title": product["title"], "total": total, "discounted": discounted})


def report_health(shop: Shop, parameters: dict[str, str]) -> str:
    return "ok"


def serve(router: Router, shop: Shop, path: str) -> tuple[int, str]:
    parameters: dict[str, str] = {}
    try:
        return 200, router.match(path, parameters)(shop, parameters)
    except NotFound as error:
        return 404, MISSING.render({"what": str(error)})


def traffic() -> list[str]:
    """A log of paths, of which about one in a hundred leads nowhere."""
    paths = []
    seed = 1
    for _ in range(997):
        seed = seed * 48271 % 2147483647
        kind, number = seed % 200, seed // 200 % 201
        if kind < 100:
            paths.append("products/%d" % number)
        elif kind < 150:
            paths.append("catalogue/page/%d" % (number // PAGE_SIZE))
        elif kind < 190:
            paths.append("products/%d/buy/%d" % (number, 1 + seed % 7))
        else:
            paths.append("health" if kind < 199 else "old/<page>")
    return paths


def main() -> None:
    router, shop, paths = Router(), Shop(), traffic()
    router.add("products/:id", show_product)
    router.add("products/:id/buy/:count", buy_product)
    router.add("catalogue/page/:page", list_products)
    router.add("health", report_health)
    checksum = 0
    for request in range(int(sys.argv[1]) if len(sys.argv) > 1 else REQUESTS):
        status, body = serve(router, shop, paths[request % len(paths)])
        checksum = (checksum * 31 + status + len(body) + ord(body[len(body) // 2])) % 1000000007
    print("service:", shop.revenue, "cents, checksum", checksum)


main()
