"""Reads keys and addresses from the environment, their only source."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from pr_debate.errors import UsageError
from pr_debate.redact import MASK, redact

# Always passed to the SDKs, which would otherwise look in the process's own environment.
_DEFAULT_URLS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}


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


def has_key(provider: str, environ: Mapping[str, str]) -> bool:
    return bool(_read(f"{provider.upper()}_API_KEY", environ))


def borrows_openai(environ: Mapping[str, str]) -> bool:
    """Whether `compatible` models are reached through the OpenAI variables."""
    return not _read("COMPATIBLE_BASE_URL", environ) and bool(_read("OPENAI_BASE_URL", environ))


def endpoint(provider: str, environ: Mapping[str, str]) -> Endpoint:
    """Where a hosted provider is reached. A key only ever goes to the address of the same prefix."""
    prefix = "OPENAI" if provider == "compatible" and borrows_openai(environ) else provider.upper()
    url_variable, key_variable = f"{prefix}_BASE_URL", f"{prefix}_API_KEY"
    url = _read(url_variable, environ) or _DEFAULT_URLS.get(provider)
    key = _read(key_variable, environ)
    if url is None:
        raise MissingKeys(
            f"A `compatible` model needs {url_variable}, which is not set. "
            "Set it to the server's address, such as http://localhost:11434/v1 for Ollama."
        )
    if not key and provider != "compatible":
        raise MissingKeys(
            f"An `{provider}` model needs {key_variable}, which is not set. "
            "Set it, or choose other models with `debater` and `judge`."
        )
    if not re.fullmatch(r"[!-~]*", key):
        raise UsageError(
            f"{key_variable} holds a space, a line break or a non-ASCII sign. Copy the key again."
        )
    if not _is_url(url):
        raise UsageError(
            f"{url_variable} is not a URL. Write it as http://HOST:PORT/PATH or https://HOST/PATH."
        )
    return Endpoint(url, key, url_variable, key_variable)


def _read(variable: str, environ: Mapping[str, str]) -> str:
    return environ.get(variable, "").strip()


def _is_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        whole = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False
    return whole and text.isprintable() and " " not in text
