"""Timestamps as they are stored. A list and its token are one file, so neither is ever there without the other."""

import os
from collections.abc import Iterable
from contextlib import closing
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa

from ijf_crawl.errors import IjfError
from ijf_crawl.store.parquet import ParquetFile, Row, read_rows
from ijf_crawl.store.root import Root
from ijf_crawl.store.seals import Seal, seal_of

FOLDER = "stamps"

_TEXT, _COUNT = pa.string(), pa.int64()
_SPAN = pa.struct({"db": _TEXT, "s": _TEXT, "crawl_id": _TEXT, "start": _COUNT, "end": _COUNT})
_SCHEMA = pa.schema({"hash_list": pa.binary(), "token": pa.binary(), "spans": pa.list_(_SPAN), "previous": _TEXT})


class Span(NamedTuple):
    """The fetches of a crawl that are numbered from `start` up to `end`, which is not one of them."""

    db: str
    s: str
    crawl_id: str
    start: int
    end: int


class Stamp(NamedTuple):
    #: What was signed: a line for each response, with its SHA-256 and its fetch id.
    hash_list: bytes
    #: The authority's answer, as it came.
    token: bytes
    #: Where the listed responses are, so that no list need be read to find one.
    spans: list[Span]
    #: The path of the stamp that was the latest when this one was made, so that a lost file is noticed.
    previous: str | None


class DamagedStamp(IjfError):
    def __init__(self, path: str) -> None:
        super().__init__(
            f"{path} is damaged. Restore it from a backup. If there is none, delete it and run `pipe stamp`, "
            "which gives its responses a later date."
        )


def hash_list(hashes: Iterable[tuple[str, str]]) -> bytes:
    """Of pairs of a fetch id and a SHA-256."""
    return "".join(f"{sha256}  {fetch_id}\n" for fetch_id, sha256 in hashes).encode()


def hashes_in(listed: bytes) -> dict[str, str]:
    """By fetch id."""
    lines = (line.partition("  ") for line in listed.decode(errors="replace").splitlines())
    return {fetch_id: sha256 for sha256, _, fetch_id in lines}


def paths(root: Root) -> list[str]:
    """Oldest first, by the authority's clock. Each is then a file under `home`."""
    return sorted(root.mirror(FOLDER))


def write(root: Root, stamp: Stamp, signed_at: datetime) -> str:
    """Gives its path."""
    row = stamp._asdict() | {"spans": [span._asdict() for span in stamp.spans]}
    name = f"{signed_at:%Y%m%dT%H%M%S}-{os.urandom(4).hex()}"
    draft, path = root.home / f".stamp.{name}", f"{FOLDER}/{name}.parquet"
    try:
        with closing(ParquetFile(draft, _SCHEMA)) as file:
            file.add(row)
            file.finish()
        root.publish(draft, path)
    except OSError as error:
        raise IjfError(
            f"The timestamp cannot be stored in {root.uri}: {error}. Fix that, and run `pipe stamp` again."
        ) from error
    finally:
        if draft.exists():
            draft.unlink()
    return path


def read(root: Root, path: str) -> Stamp:
    """Raises if any byte of the file has changed."""
    if seal_of(root.home / path) is not Seal.INTACT:
        raise DamagedStamp(path)
    row = _row(root, path, _SCHEMA.names)
    return Stamp(row["hash_list"], row["token"], [Span(**span) for span in row["spans"]], row["previous"])


def spans(root: Root, path: str) -> list[Span]:
    """Reads little of the file, and so may miss damage that `read` finds."""
    try:
        return [Span(**span) for span in _row(root, path, ["spans"])["spans"]]
    except (KeyError, TypeError) as error:
        raise DamagedStamp(path) from error


def _row(root: Root, path: str, columns: list[str]) -> Row:
    try:
        (row,) = read_rows(root.home / path, columns)
    except (IjfError, ValueError) as error:
        raise DamagedStamp(path) from error
    return row
