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
# What is handed to others loses these too. A stored address keeps them, as changing it would rename its page.
_SHARED_NAME = (
    rf"(?:{_SECRET_NAME}|sig|jwt|[\w.-]*(?:signature|credential"
    r"|(?:security|session|bearer|id|[cx]srf|authenticity|verification)[-_]?token))"
)
# Within an encoded value, a name that could hold % would run on to the end from every quotation mark.
_NESTED_NAME = _SHARED_NAME.replace("$%", "$")
_SHARED_SECRETS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"((?:^|[?&;]){_SHARED_NAME}=)[^&#\s>]*",
        rf'("{_SHARED_NAME}"\s*:\s*")(?:[^"\\]|\\.)*',
        rf'(name="{_SHARED_NAME}"\r\n\r\n)[^\r]*',
        rf"(<(?:\w+:)?{_SHARED_NAME}(?:\s[^<>]*)?(?<!/)>)(?:<!\[CDATA\[.*?]]>|[^<]*)",
        # An address, or JSON, that is itself the value of a field.
        rf"((?:%3F|%26){_NESTED_NAME}%3D)(?:(?!%26)[^&#\s])*",
        rf"(%22{_NESTED_NAME}%22%3A(?:\+|%20)*%22)(?:%5C%22|(?!%22)[^&#\s])*",
        rf'(\\"{_SHARED_NAME}\\"\s*:\s*\\")(?:\\\\\\"|(?!\\").)*',
    )
]
_SECRET_NUMBER = re.compile(rf'("{_SHARED_NAME}"\s*:\s*)\d+', re.IGNORECASE)
_HOLDS_URL = ("location", "content-location", "link", "refresh")


def redacted(text: str) -> str:
    """A URL, form or JSON body without the values of fields that are named like credentials."""
    if "=" in text:
        text = _SECRET_PAIR.sub(r"\1REDACTED", text)
    if '"' in text:
        text = _SECRET_JSON.sub(r'\1"REDACTED"', _SECRET_PART.sub(r"\1REDACTED", text))
    return _USER_INFO.sub("", text) if "@" in text else text


def shareable(text: str) -> str:
    """As `redacted`, and also without signatures, and credentials in XML or nested in another value."""
    text = _SECRET_NUMBER.sub(r'\1"REDACTED"', redacted(text))
    for pattern in _SHARED_SECRETS:
        text = pattern.sub(r"\1REDACTED", text)
    return text


def without_secrets(headers: Mapping[str, str]) -> dict[str, str]:
    return {
        name: redacted(value) if name in _HOLDS_URL else value
        for name, value in headers.items()
        if not _is_secret_header(name)
    }
