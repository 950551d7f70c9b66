"""What a crawl asks of a document's reader, and what it answers."""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from pathlib import Path
from typing import NamedTuple


class Format(StrEnum):
    PDF = "pdf"
    DOCX = "docx"


class Effort(IntEnum):
    #: The words are hashed and not kept, so that --no-text does not alter which edits are seen.
    HASH = 0
    TEXT = 1
    OCR = 2


class Limits(NamedTuple):
    """For one document."""

    seconds: float = 60
    ocr_seconds: float = 600
    pages: int = 5000
    ocr_pages: int = 200
    characters: int = 20_000_000
    memory_bytes: int = 2 << 30


class Document(NamedTuple):
    format: Format
    content: bytes | Path


@dataclass
class Contents:
    """What a file holds without OCR."""

    pages: list[str] = field(default_factory=list)
    #: For the index of each page that is a picture, a hash of that picture.
    scans: dict[int, str] = field(default_factory=dict)
    #: Why `pages` is not the whole document.
    shortfall: str | None = None


class Recognized(NamedTuple):
    """What OCR read on one page."""

    page: int
    text: str


class Unreadable(Exception):
    """Its message says why, as a clause about the document."""
