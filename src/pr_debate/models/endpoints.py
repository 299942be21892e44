"""Reads keys and addresses from the environment, their only source."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import AnyHttpUrl, TypeAdapter

from pr_debate.errors import UsageError
from pr_debate.models.base import Environ
from pr_debate.redact import MASK, redact


class MissingKeys(UsageError):
    """A key or address that the models need is not set, as on a pull request from a fork."""


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    key: str = field(repr=False)  # empty for a server that needs none
    url_variable: str
    key_variable: str

    def scrub(self, text: str) -> str:
        """`text` without this endpoint's credentials, which a server may quote in an error."""
        url = urlsplit(self.url)
        password = url.password or url.username or ""
        for secret in (self.key, password, unquote(password), *dict(parse_qsl(url.query)).values()):
            if secret:
                text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(secret)}(?![A-Za-z0-9])", MASK, text)
        return redact(text)


def endpoint(prefix: str, environ: Environ, default_url: str = "", *, needs_key: bool = True) -> Endpoint:
    """A key only ever goes to the address of the same prefix."""
    url_variable, key_variable = f"{prefix}_BASE_URL", f"{prefix}_API_KEY"
    url, key = read(url_variable, environ) or default_url, read(key_variable, environ)
    if needs_key and not key:
        raise MissingKeys(
            f"An `{prefix.lower()}` model needs {key_variable}, which is not set. "
            "Set it, or choose other models with `debater` and `judge`."
        )
    if not re.fullmatch(r"[!-~]*", key):
        raise UsageError(
            f"{key_variable} holds a space, a line break or a non-ASCII sign. Copy the key again."
        )
    try:
        TypeAdapter(AnyHttpUrl).validate_python(url, strict=True)
    except ValueError:
        remedy = "Write it as http://HOST:PORT/PATH or https://HOST/PATH."
        raise UsageError(f"{url_variable} is not a URL. {remedy}") from None
    return Endpoint(url, key, url_variable, key_variable)


def read(variable: str, environ: Environ) -> str:
    return environ.get(variable, "").strip()
