"""Keeps what a crawl's earlier passes saw. An event may rest on it, and a later pass must not erase that."""

from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from ijf_crawl.store.parquet import ParquetFile, read_rows, row_groups
from ijf_crawl.store.schemas import EARLIER_PAGES

# A page that a later pass has too is stored without these.
_CONTENT = ("data", "blob", "text", "visible_text", "metadata")


class EarlierPass(NamedTuple):
    number: int
    pages_file: Path
    #: Records that lack a page.
    partial: set[str]
    has_records: bool


def dropped_since(earlier: EarlierPass, later_records: Container[int]) -> Iterator[pa.Table]:
    """The pages of records that no later pass has."""
    for table in row_groups(earlier.pages_file):
        yield table.filter(pa.array([hash(rid) not in later_records for rid in table["rid"].to_pylist()], pa.bool_()))


def write_earlier_pages(passes: list[EarlierPass], pages_file: Path, path: Path) -> Path | None:
    """Writes the pages that are not in `pages_file`, which has each record as its last pass saw it."""
    if not passes:
        return None
    last_pass_of: dict[int, int] = {}
    stored: set[int] = set()
    for page in read_rows(pages_file, ["rid", "pass_number", "data_hash"]):
        last_pass_of[hash(page["rid"])] = page["pass_number"]
        stored.add(hash((page["rid"], page["data_hash"])))
    file, is_empty = ParquetFile(path, EARLIER_PAGES), True
    for earlier in reversed(passes):
        for page in read_rows(earlier.pages_file):
            if last_pass_of[hash(page["rid"])] != earlier.number:
                content = hash((page["rid"], page["data_hash"]))
                page |= {"is_partial": page["rid"] in earlier.partial, "is_repeat": content in stored}
                if page["is_repeat"]:
                    page |= dict.fromkeys(_CONTENT) | {"data_elsewhere": True}
                file.add(page, sum(len(page[name] or "") for name in _CONTENT))
                stored.add(content)
                is_empty = False
    file.finish()
    return None if is_empty else path
