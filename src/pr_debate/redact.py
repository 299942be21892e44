"""Masks credentials. Text passes through here before a model, the log or a reader sees it."""

import re
from collections.abc import Mapping

MASK = "[masked]"

_SECRET_NAME = re.compile(r"(API[-_]KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_SHORTEST_SECRET = 8

# In each pattern the group `keep` survives, so that a critic can still tell what was committed.
_CREDENTIALS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<keep>AKIA|ASIA)[A-Z0-9]{16}\b",
        r"(?P<keep>gh[pousr]_|github_pat_|glpat-|npm_|hf_|pypi-|AIza)(?=[a-z_-]{0,40}[A-Z0-9])[\w-]{20,}",
        r"(?P<keep>xox[abeprs]-|sk_live_|rk_live_|sk_test_|whsec_|SG\.(?=[\w-]{22}\.))[\w.-]{16,}",
        r"(?P<keep>sk-)(?<![\w-]sk-)(?=[a-z-]{0,40}[A-Z0-9])[\w-]{20,}",
        r"(?P<keep>eyJ)(?<![\w-]eyJ)[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}",
        r"(?P<keep>hooks\.slack\.com/services/)[\w/]{20,}",
        r"(?P<keep>://[^\s:/@'\"]{1,64}:)[^\s/@'\"$%{<\[]{3,128}(?=@)",
        r"(?P<keep>Bearer |Basic )(?=[A-Za-z._~+/-]{0,40}\d)[\w.~+/=-]{20,}",
    )
]
# A literal under a telling name. It must hold a digit and a letter, and nothing that could be code,
# because masking must never hide behaviour from a critic.
_ASSIGNED = re.compile(
    r"(?i)(?P<keep>(?:passw(?:or)?d|secret|token|api[_-]?key|access[_-]?key|private[_-]?key)\w{0,20}"
    r"[\"']?(?:[ \t]{0,8}(?::=|=>|[:=])[ \t]{0,8}[\"']|(?:=|:[ ])(?=[\w+/=-]{16,}$)))"
    r"(?=[^\s\"']{0,200}\d)(?=[^\s\"']{0,200}[a-z])[\w+/=!@#*.~-]{8,}(?=[\"']|$)",
    re.MULTILINE,
)
_KEY_BLOCK = re.compile(r"(?<=PRIVATE KEY-----)(?:(?!-----).){0,20000}", re.DOTALL)
_KEY_BODY = re.compile(r"[A-Za-z0-9][A-Za-z0-9+/]{39,}={0,2}|[A-Za-z0-9+/]{6,}={1,2}(?![\w\"'])")

_own: set[str] = set()


def protect(environ: Mapping[str, str]) -> None:
    """Adds the run's own keys and tokens to what is masked, whatever their shape."""
    for name, value in environ.items():
        if _SECRET_NAME.search(name) and len(value.strip()) >= _SHORTEST_SECRET:
            _own.add(value.strip())


def redact(text: str) -> str:
    """`text` with credentials masked and every line break kept, so line numbers still hold."""
    for secret in _own:
        text = text.replace(secret, MASK)
    for pattern in (*_CREDENTIALS, _ASSIGNED):
        text = pattern.sub(rf"\g<keep>{MASK}", text)
    if "PRIVATE KEY-----" in text:
        text = _KEY_BLOCK.sub(lambda block: _KEY_BODY.sub(MASK, block[0]), text)
    return text
