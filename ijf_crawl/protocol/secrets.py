"""Keeps credentials out of what is stored and logged. They are recognised by their names."""

import re
from collections.abc import Mapping
from functools import lru_cache

_SECRET_NAME = (
    r"(?:[\w.$%[-]*(?:passw(?:or)?d|pwd|mot_?de_?passe|secret|api[-_]?key|(?:access|auth|refresh)[-_]?token"
    r"|(?:j|php|asp)sess(?:ion)?id)(?:%5D|])?|token|auth|pass"
    # A short one names a record, or a session of a legislature.
    r"|(?:key|[\w.$%-]*sess(?:ion)?[-_]?id)(?=(?:=|\"\s*:\s*\")[^&#\s\"]{16}))"
)
_SECRET_PAIR = re.compile(rf"((?:^|[?&;]){_SECRET_NAME}=)[^&#\s]*", re.IGNORECASE)
_SECRET_JSON = re.compile(rf'("{_SECRET_NAME}"\s*:\s*)"(?:[^"\\]|\\.)*"', re.IGNORECASE)
_SECRET_PART = re.compile(rf'(name="{_SECRET_NAME}"\r\n\r\n)[^\r]*', re.IGNORECASE)
_USER_INFO = re.compile(r"(?<=//)[^/?#\s\"]*@")
_is_secret_header = lru_cache(256)(re.compile("auth|cookie|secret|key|session|csrf|xsrf|token|passw", re.I).search)
_HOLDS_URL = ("location", "content-location", "link", "refresh")


def redacted(text: str) -> str:
    """A URL, form or JSON body without the values of fields that are named like credentials."""
    if "=" in text:
        text = _SECRET_PAIR.sub(r"\1REDACTED", text)
    if '"' in text:
        text = _SECRET_JSON.sub(r'\1"REDACTED"', _SECRET_PART.sub(r"\1REDACTED", text))
    return _USER_INFO.sub("", text) if "@" in text else text


def without_secrets(headers: Mapping[str, str]) -> dict[str, str]:
    return {
        name: redacted(value) if name in _HOLDS_URL else value
        for name, value in headers.items()
        if not _is_secret_header(name)
    }
