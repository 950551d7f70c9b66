"""Starts a crawler from the skeleton, or from a dataset."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ijf_crawl import environment
from ijf_crawl.authoring import datasets, generate
from ijf_crawl.authoring.fixture import SKELETON
from ijf_crawl.authoring.proposal import propose
from ijf_crawl.display import counted, one_line
from ijf_crawl.errors import IjfError, UsageError
from ijf_crawl.fetch.response import FetchError
from ijf_crawl.loading.sources import NAME
from ijf_crawl.protocol import Settings, unread
from ijf_crawl.protocol.secrets import redacted


def create(db: str, s: str) -> Path:
    folder = _free_folder(db, s)
    with _writing(folder):
        shutil.copytree(SKELETON, folder, ignore=shutil.ignore_patterns("__pycache__"))
    return folder


def create_from(
    db: str,
    s: str,
    target: str,
    mapped: Mapping[str, str],
    fixed: Mapping[str, str],
    records: str | None,
    **overrides: Any,
) -> tuple[Path, datasets.Origin, list[str]]:
    """A crawler for the table at a URL or in a file, with what was guessed. Nothing is written if it cannot be read."""
    folder = _free_folder(db, s)
    with TemporaryDirectory(prefix="ijf-") as scratch:
        try:
            with unread.collected() as left_out:
                dataset = datasets.find(target, Settings().overridden(overrides), Path(scratch), records)
                proposal = propose(dataset, db, mapped, fixed)
            rows = list(left_out.rows.values())
            if unread.are_too_many(len(rows), sum(left_out.sizes.values())):
                raise ValueError(f"{counted(len(rows), 'row')} cannot be read. The first: {rows[0].reason}")
        except (ValueError, OSError, FetchError) as error:
            raise IjfError(f"No crawler was written for {redacted(target)}: {one_line(error, 1000)}.") from error
    code = generate.code(dataset, proposal)
    with _writing(folder):
        folder.mkdir(parents=True)
        (folder / "__init__.py").write_text(code, encoding="utf-8")
    return folder, dataset.origin, [f"Will be stored as raw text: {row.reason}." for row in rows[:5]] + proposal.notes


def _free_folder(db: str, s: str) -> Path:
    """In the first folder of IJF_CRAWLERS, which need not exist yet, or else in `./crawlers`."""
    for name in (db, s):
        if not NAME.fullmatch(name):
            raise UsageError(f"{name!r} cannot name a crawler. Start with a letter, and use lower case, digits and _.")
    folder = next(iter(environment.CRAWLERS.paths()), Path("crawlers").resolve()) / db / s
    if folder.exists():
        raise UsageError(f"{folder} exists. Edit it, or choose another name.")
    return folder


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise IjfError(f"{folder} cannot be written: {error}. Set IJF_CRAWLERS to a folder of yours.") from error
