"""Who may ask for what. Every request passes through `Guard`."""

import os
import re
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from hmac import compare_digest
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from learnloop.util.errors import UserError

SECRET = "LEARNLOOP_SECRET"
APP_TOKEN = "LEARNLOOP_APP_TOKEN"
SHORTEST_SECRET = 16
RECOMMENDATIONS = re.compile(r"/api/learners/.*/recommendations")

PRIVATE = [
    (b"cache-control", b"no-store"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
]


@dataclass(frozen=True)
class Access:
    host_names: frozenset[str] = frozenset()
    """What a Host header may name, beside loopback."""
    secret: bytes = field(default=b"", repr=False)
    """It opens everything. Without one, so does reaching the port."""
    app_token: bytes = field(default=b"", repr=False)
    """It opens recommendations alone."""


def read_access(host: str, host_names: Sequence[str] = ()) -> Access:
    """Take the secrets from the environment, and refuse any set-up that would leave learners open to others."""
    secret, app_token = os.fsencode(os.environ.get(SECRET, "")), os.fsencode(os.environ.get(APP_TOKEN, ""))
    names = frozenset(name.lower() for name in [host, *host_names] if not _is_loopback(name))
    if names and not secret:
        raise UserError(
            f"Others could read the learners' pages at {min(names) or 'any address'}, so set {SECRET} first."
        )
    if app_token and not secret:
        raise UserError(f"{APP_TOKEN} limits nothing while the pages are open to all, so set {SECRET} too.")
    for name, value in {SECRET: secret, APP_TOKEN: app_token}.items():
        if 0 < len(value) < SHORTEST_SECRET:
            raise UserError(f"{name} is easy to guess, so give it {SHORTEST_SECRET} characters or more.")
    if app_token and app_token == secret:
        raise UserError(f"{APP_TOKEN} would open everything, so make it differ from {SECRET}.")
    return Access(names, secret, app_token)


class Guard:
    """Plain ASGI middleware, since Starlette's base class would cost more than a list of recommendations does."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_privately(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *PRIVATE]
            await send(message)

        refusal = None if scope["type"] == "lifespan" else self._refusal(scope)
        await (refusal or self._app)(scope, receive, send_privately)

    def _refusal(self, scope: Scope) -> Response | None:
        access, headers = self._access, dict(scope["headers"])
        if not _is_our_host(headers.get(b"host", b""), access):
            return PlainTextResponse("This server does not go by that name. Start it with --allow-host NAME.", 400)
        if not access.secret:
            return None
        offered = _credential(headers.get(b"authorization", b""))
        if compare_digest(offered, access.secret):
            return None
        if not (access.app_token and compare_digest(offered, access.app_token)):
            challenge = {"WWW-Authenticate": 'Basic realm="learnloop", charset="UTF-8"'}
            return PlainTextResponse("Give the secret as the password, with any user name.", 401, challenge)
        if RECOMMENDATIONS.fullmatch(scope["path"]):
            return None
        return PlainTextResponse("The app's token opens recommendations alone.", 403)


@lru_cache(maxsize=64)
def _is_our_host(header: bytes, access: Access) -> bool:
    """Another site can point its own name at this machine, and then read the pages through a visitor's browser."""
    try:
        name = urlsplit("//" + header.decode("ascii")).hostname or ""
    except ValueError:
        return False
    with suppress(ValueError):
        # No site can take over an address, and a server on 0.0.0.0 has several.
        return ip_address(name).is_loopback or bool(access.host_names)
    return name == "localhost" or (name != "" and name in access.host_names)


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"


def _credential(authorization: bytes) -> bytes:
    """A bearer token, or the password that a browser sends."""
    scheme, _, value = authorization.partition(b" ")
    if scheme.lower() == b"basic":
        with suppress(ValueError):
            return b64decode(value).partition(b":")[2]
    return value if scheme.lower() == b"bearer" else b""
