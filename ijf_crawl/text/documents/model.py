"""What a crawl asks of a document's reader, and what it answers."""

import hashlib
from dataclasses import dataclass, field
from enum import Enum, IntEnum, StrEnum, auto
from pathlib import Path
from typing import NamedTuple


class Format(StrEnum):
    PDF = "pdf"
    DOCX = "docx"
    #: Word's older format, which is only marked as unread.
    DOC = "doc"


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


class Kind(Enum):
    """Why only OCR can read something."""

    SCAN = auto()
    PICTURE = auto()
    #: As a logo is. What OCR is unsure of there is mostly ornament.
    SMALL_PICTURE = auto()
    #: Typed in a font that does not say which letters it draws.
    FONT = auto()


class Picture(NamedTuple):
    """All that needs OCR on one page of a PDF, or one image of a Word file."""

    kind: Kind
    #: Of what it shows. Unlike what OCR reads, it needs no Tesseract. None if there was no time to take it.
    fingerprint: str | None
    #: Its position on the page, or its name in the Word file.
    place: str
    #: False for a page that needs OCR only because of a font, and has no image but small ones.
    has_image: bool = True


@dataclass
class Contents:
    """What a file holds without OCR."""

    pages: list[str] = field(default_factory=list)
    #: By the index of the page to which their words belong.
    pictures: dict[int, Picture] = field(default_factory=dict)
    #: For each reason why a part is not read, a fingerprint of those parts, so that a change to one is seen.
    omissions: dict[str, str] = field(default_factory=dict)
    #: Why `pages` is not the whole document, where the rest has no fingerprint.
    shortfall: str | None = None

    def omit(self, reason: str, part: bytes) -> None:
        self.omissions[reason] = fingerprint(self.omissions.get(reason, "").encode(), part)


class Recognized(NamedTuple):
    """What OCR read on one page."""

    page: int
    text: str
    #: Much of it could not be made out, as with handwriting, a poor scan or another alphabet.
    is_illegible: bool
    #: It has words, and OCR was sure of each.
    is_certain: bool


def fingerprint(*parts: bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:32]


def lines_not_in(text: str, lines: list[str]) -> list[str]:
    """The lines that the text does not have already, word for word."""
    if not lines:
        return []
    spaced = f" {' '.join(text.split())} "
    return [line for line in lines if line.strip() and f" {' '.join(line.split())} " not in spaced]


class Unreadable(Exception):
    """Its message says why, as a clause about the document."""
