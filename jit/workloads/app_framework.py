"""A large, flat web application: `app.py [REQUESTS]`.

This part is its framework. A seeded generator adds the resources, each with a model, a policy, views and a controller.
A request goes to one of hundreds of actions, whose page also shows panels of other resources. It so runs about a
hundred functions, and none dominates.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Action = Callable[["Request", "Response"], None]

STATES = ["draft", "open", "open", "open", "open", "open", "open", "open"]
WORDS = ["amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heath", "inlet", "juniper", "knoll"]
TAX_RATES = {"draft": 0, "open": 19}


class HttpError(Exception):
    status = 500


class Forbidden(HttpError):
    status = 403


class Missing(HttpError):
    status = 404


class Invalid(HttpError):
    status = 422


class User:
    def __init__(self, number: int) -> None:
        self.id = number
        self.name = WORDS[number % len(WORDS)]
        self.level = 1 + number % 5
        self.is_admin = number == 7
        self.is_suspended = number == 200
        self.locale = "fr" if number % 97 == 5 else "en"
        self.requests = 0


class Log:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.characters = 0

    def warn(self, message: str) -> None:
        self.characters += len(message)
        self.lines.append(message)
        if len(self.lines) > 100:
            self.lines = []


class Request:
    def __init__(self, user: User, token: int, log: Log) -> None:
        self.user = user
        self.token = token
        self.key = token // 1024
        self.amount = token % 1000
        self.page_size = 2
        self.is_secure = True
        self.is_preview = token % 499 == 0
        self.log = log


class Response:
    def __init__(self) -> None:
        self.parts: list[str] = []
        self.etag = 0

    def text(self, text: str) -> None:
        self.parts.append(text)

    def number(self, value: int) -> None:
        """A value for the page's scripts, which also goes into its ETag."""
        self.etag = (self.etag * 33 + value) & 0xFFFFFFF


class Record:
    def __init__(self, number: int) -> None:
        self.id = number
        self.version = 1
        self.state = STATES[(number + 1) % len(STATES)] if number % 64 > 55 else "open"
        self.is_deleted = False

    def touch(self) -> None:
        self.version = self.version % 1000 + 1


def clamp(value: int, low: int, high: int) -> int:
    if value < low:
        return low
    if value > high:
        return high
    return value


def percent(value: int, rate: int) -> int:
    return (value * rate + 50) // 100


def round_up(value: int, step: int) -> int:
    return (value + step - 1) // step * step


def distance(value: int, other: int) -> int:
    return value - other if value > other else other - value


def plural(count: int, word: str) -> str:
    return word if count == 1 else word + "s"


def truncate(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    return text[: length - 3] + "..."


class Route:
    def __init__(self, action: Action, panels: list[Action]) -> None:
        self.action = action
        self.panels = panels

    def serve(self, request: Request, response: Response) -> None:
        self.action(request, response)
        for panel in self.panels:
            panel(request, response)


class Application:
    def __init__(self) -> None:
        self.routes: list[Route] = []
        self.users = [User(number) for number in range(251)]
        self.log = Log()
        self.errors = 0

    def authenticate(self, token: int) -> User:
        user = self.users[token % len(self.users)]
        user.requests += 1
        if user.is_suspended:
            raise Forbidden("the account of %s is suspended" % user.name)
        return user

    def handle(self, token: int) -> int:
        """Serves the request that `token` stands for, and gives a digest of the response."""
        response = Response()
        try:
            request = Request(self.authenticate(token), token, self.log)
            self.routes[token // 7 % len(self.routes)].serve(request, response)
        except HttpError as error:
            self.errors += 1
            self.log.warn("%d: %s" % (error.status, error))
            return error.status
        return response.etag + len("".join(response.parts))

    def run(self, default_requests: int) -> None:
        token, checksum = 1, 0
        for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else default_requests):
            token = token * 48271 % 2147483647
            checksum = (checksum * 31 + self.handle(token)) % 1000000007
        print("app:", len(self.routes), "routes,", self.errors, "errors, checksum", checksum + self.log.characters)


application = Application()
