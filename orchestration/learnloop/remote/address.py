"""Where data is: a folder, a URL, or `env:NAME` for the URL in an environment variable."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote, urlencode

from learnloop.util.errors import UserError

Location = Path | str
"""A folder is a Path. Text is a URL or `env:NAME`."""

KINDS = {"postgresql": "postgresql", "postgres": "postgresql", "mysql": "mysql", "mariadb": "mysql", "s3": "s3"}
SECRET_OPTIONS = ("password", "passwd", "sslpassword")
# A password may hold any character unescaped, so it ends at the last @ before the options.
URL = re.compile(
    r"(?P<scheme>\w+)(\+\w+)?://"
    r"((?P<user>[^:/?]*)(:(?P<password>((?!\?\w+=).)*))?@)?"
    r"(?P<host>[^/?]*)/?(?P<path>[^?]*)\??(?P<options>.*)",
    re.DOTALL,
)

# The secrets of URLs that a caller spelt out. They last as long as this process, and are written nowhere.
_given: dict[str, dict[str, str]] = {}


@dataclass(frozen=True)
class Address:
    """As text, it is the URL without its secrets."""

    kind: str
    host: str
    """With the port; or the bucket."""
    path: str
    """The database, or the prefix in the bucket."""
    user: str = ""
    options: dict[str, str] = field(default_factory=dict)
    secrets: dict[str, str] = field(default_factory=dict, repr=False)

    def __str__(self) -> str:
        return self.url()

    def url(self, **more_options: str) -> str:
        user = f"{quote(self.user, safe='')}@" if self.user else ""
        options = urlencode(more_options | self.options, quote_via=quote)
        path = self.path if self.kind == "s3" else quote(self.path)
        return f"{self.kind}://{user}{self.host}/{path}?{options}".removesuffix("?")

    def failure(self, what: str, cause: str, may_quote_data: bool = False) -> UserError:
        """One sentence, from the first line of what a server or a driver said."""
        for secret in filter(None, self.secrets.values()):
            # Only a whole word is hidden, or a short password would show itself by what it blanked.
            cause = re.sub(rf"(?<!\w)({re.escape(secret)}|{re.escape(quote(secret, safe=''))})(?!\w)", "***", cause)
        cause = " ".join(cause.strip().partition("\n")[0].split()).rstrip(".")
        return UserError(f"{self} {what}: {cause}.", safe=f"{self} {what}." if may_quote_data else None)


def location(text: Location) -> Location:
    is_remote = isinstance(text, str) and ("://" in text or text.startswith("env:"))
    return text if is_remote else Path(text)


def address(place: str) -> Address:
    """The address behind a URL or `env:NAME`. No error repeats the text, which may hold a password."""
    if variable := re.fullmatch(r"env:(\w+)", place):
        if not (url := os.environ.get(variable[1], "").strip()):
            raise UserError(f"The environment variable {variable[1]} is not set, and should hold a URL.")
        return parse_url(url, variable[1])
    found = parse_url(place)
    found.secrets.update(found.secrets or _given.get(str(found), {}))
    return found


def parse_url(url: str, origin: str = "The URL") -> Address:
    parts = URL.fullmatch(url)
    if not parts or not (kind := KINDS.get(parts["scheme"].lower())):
        raise UserError(f"{origin} must begin with postgresql://, mysql:// or s3://.")
    if kind == "s3":
        bucket, _, prefix = url.partition("://")[2].partition("/")
        if not re.fullmatch(r"[\w.-]+", bucket) or re.search(r"\?\w+=", prefix):
            raise UserError(f"{origin} must be s3://BUCKET/PREFIX, with the keys and the endpoint in AWS_ variables.")
        return Address(kind, bucket, prefix.strip("/"))
    if not re.fullmatch(r"((\[[\w:.]+\]|[\w.%-]*)(:\d{1,5})?(,|$))+", parts["host"]):
        raise UserError(f"{origin} must be {kind}://USER@HOST:PORT/DATABASE.")
    pairs = (pair.partition("=") for pair in parts["options"].split("&") if pair)
    options = {unquote(name): unquote(value) for name, _, value in pairs}
    secrets = {name.lower(): options.pop(name) for name in list(options) if name.lower() in SECRET_OPTIONS}
    if parts["password"]:
        secrets["password"] = unquote(parts["password"])
    return Address(kind, parts["host"], unquote(parts["path"]), unquote(parts["user"] or ""), options, secrets)


def recordable(place: Location) -> Location:
    """The form that may be written down. This process can still connect through it."""
    if isinstance(place := location(place), Path):
        return place.resolve()
    found = address(place)
    if place.startswith("env:"):
        return place
    _given[str(found)] = found.secrets
    return str(found)
