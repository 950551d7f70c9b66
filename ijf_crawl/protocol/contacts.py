"""Keeps e-mail addresses and phone numbers that stand in free text out of a record's fields."""

import re

_EMAIL = r"(?<![\w.+-])[\w.+-]+@[\w-]+(\.[\w-]+)+"
# Ten digits in a row are more often a document's number than a phone's.
_PHONE = r"(\(\d{3}\)[- ]?|(?<![\d-])(1-)?\d{3}[-. ])\d{3}[-. ]\d{4}\b"
_CONTACT = re.compile(f"{_EMAIL}|{_PHONE}")


def removed(text: str) -> str | None:
    """The text with `[contact]` in place of each, or None if it is empty."""
    return _CONTACT.sub("[contact]", text) or None
