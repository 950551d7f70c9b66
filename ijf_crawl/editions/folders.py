"""Finds the editions in a folder of dated downloads."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePath

from ijf_crawl.editions.dates import date_in, is_day_first
from ijf_crawl.editions.model import Edition, Unread
from ijf_crawl.errors import UsageError

_NO_DATA = re.compile(r"(\.|~\$).*|(readme|licen[cs]e)(\.\w+)?|.*\.md|thumbs\.db|desktop\.ini|__macosx", re.IGNORECASE)


def is_data(path: PurePath) -> bool:
    """People and their systems leave notes and hidden files beside the real ones."""
    return not any(map(_NO_DATA.fullmatch, path.parts))


def files_of(paths: Iterable[str | Path]) -> list[Path]:
    """The files of one edition, in an order that does not depend on how they were named. A folder gives all of its."""
    files: set[Path] = set()
    for path in map(Path, paths):
        if not path.exists():
            raise UsageError(f"{path} cannot be read: it does not exist. Check the path.")
        inside = [each for each in path.rglob("*") if each.is_file() and is_data(each.relative_to(path))]
        if path.is_dir() and not inside:
            raise UsageError(f"The folder {path} holds no file. Put the edition's files in it, or remove it.")
        files.update(each.absolute() for each in inside or [path])
    return sorted(files, key=lambda file: (file.name, file))


def editions_in(folder: Path) -> list[Edition | Unread]:
    try:
        entries = sorted(entry for entry in folder.iterdir() if is_data(PurePath(entry.name)))
    except OSError as error:
        raise UsageError(f"The folder {folder} cannot be read: {error.strerror}. Check the path.") from error
    if not entries:
        raise UsageError(f"{folder} holds no edition. Put a dated file or folder in it for each.")
    day_first = is_day_first([entry.name for entry in entries])
    found = [_edition(entry, day_first) for entry in entries]
    dates = Counter(each.published for each in found if isinstance(each, Edition))
    doubt = (
        "Another edition has the same date. If they are parts of one, put them in one dated folder. "
        "If not, add the time of day to their names, as in 2024-01-31T0930."
    )
    return [
        Unread(each.name, doubt) if isinstance(each, Edition) and dates[each.published] > 1 else each for each in found
    ]


def _edition(entry: Path, day_first: bool | None) -> Edition | Unread:
    try:
        return Edition(entry.name, date_in(entry.name, day_first), partial(_files, entry))
    except UsageError as error:
        return Unread(entry.name, str(error))


@contextmanager
def _files(entry: Path) -> Iterator[list[Path]]:
    yield files_of([entry])
