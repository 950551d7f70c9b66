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
# What is handed to others loses these too. A record's id keeps them, as changing it would rename its page.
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

REDACTED = "REDACTED"
_SIGNATURE = r"sig|(?:[\w.-]+[-_])?signature|hmac|jwt|__token__|hdnts|hdnea|tempauth"
# These are signatures only beside an expiry.
_DIGEST = "token|md5|hash|verify"
_EXPIRY = r"se|exp|(?:[\w.-]+[-_])?(?:expires?|expiry|expiration)|policy"
_GRANTOR = r"[\w.-]+[-_](?:credential|security-token)|awsaccesskeyid|googleaccessid|ossaccesskeyid|key-pair-id"
# The other terms of a signature on Azure, S3, Google Cloud and CloudFront. What names a version of a file is not one.
_TERMS = (
    r"s[vtprsi]|srt|sip|spr|sdd|ses|sk(?:oid|tid|[tesv])|s[au]oid|scid|rsc[cdelt]|x-(?:amz|goog|oss)-[\w-]+"
    r"|x-id|keyname|urlprefix|response-[\w-]+"
)
#: Patterns that DuckDB reads too, for the addresses that earlier releases stored.
SIGNATURE, DIGEST, EXPIRY, GRANT = (
    rf"(?i)[?&](?:{names})=" for names in (_SIGNATURE, _DIGEST, _EXPIRY, f"{_EXPIRY}|{_GRANTOR}|sv")
)
SIGNING_PAIR = rf"(?i)^(?:{_SIGNATURE}|{_DIGEST}|{_EXPIRY}|{_GRANTOR}|{_TERMS})="
_has_signature, _has_digest, _has_expiry, _has_grant, _is_signing = (
    re.compile(pattern).search for pattern in (SIGNATURE, DIGEST, EXPIRY, GRANT, SIGNING_PAIR)
)
_SIGNED_VALUE = re.compile(rf"([?&](?:{_SIGNATURE}|{_DIGEST}|{_GRANTOR})=)[^&#\s>\"']*", re.IGNORECASE)


def has_signature(url: str) -> bool:
    return "?" in url and bool(_has_signature(url) or (_has_digest(url) and _has_expiry(url)))


def is_signed_link(url: str) -> bool:
    """Stricter, for an address that was asked for: there, `sig` alone may be a lasting part of a page's name."""
    return has_signature(url) and bool(_has_grant(url))


def without_signature(text: str) -> str:
    """An address, or a header or message with one, as it may be stored."""
    return _SIGNED_VALUE.sub(rf"\1{REDACTED}", text) if has_signature(text) else text


def unsigned(url: str) -> str:
    """The address of the file itself, which is the same however often it is signed."""
    if not has_signature(url):
        return url
    address, _, query = url.partition("?")
    rest = "&".join(pair for pair in query.split("&") if not _is_signing(pair))
    return f"{address}?{rest}" if rest else address


def stored_request(url: str) -> str:
    """An address that is asked for, as `fetches` has it."""
    return redacted(without_signature(url) if is_signed_link(url) else url)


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
        name: without_signature(redacted(value) if name in _HOLDS_URL else value)
        for name, value in headers.items()
        if not _is_secret_header(name)
    }
