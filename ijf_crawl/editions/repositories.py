"""Finds the editions in a git repository, with the `git` command. The working tree is neither read nor changed."""

import logging
import os
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO

from ijf_crawl.editions.folders import files_of, is_data
from ijf_crawl.editions.model import Edition, Unread
from ijf_crawl.errors import UsageError

log = logging.getLogger(__name__)

# Only first parents, as the commits of a merged branch were never what the main line showed.
_LOG = "log --first-parent -m --reverse --root --raw -z --no-abbrev --no-renames --no-show-signature --no-color"
_REGULAR_FILE = "100"


def editions_in(repository: Path, paths: list[str]) -> list[Edition | Unread]:
    """A commit is dated by its author's date, which a rebase keeps."""
    words = iter(os.fsdecode(_git(repository, *_LOG.split(), "--format=%H %at", "--", *paths)).split("\0"))
    commits: list[tuple[str, int, dict[str, str]]] = []
    for word in filter(None, map(str.strip, words)):
        if word.startswith(":"):
            (_, mode, _, blob, _), path, blobs = word.split(), next(words), commits[-1][2]
            blobs.pop(path, None)
            if mode.startswith(_REGULAR_FILE) and is_data(PurePosixPath(PurePosixPath(path).name)):
                blobs[path] = blob
        else:
            commit, seconds = word.split()
            commits.append((commit, int(seconds), dict(commits[-1][2]) if commits else {}))
    for path in paths:
        if not _git(repository, "log", "-1", "--format=%H", "--", path):
            raise UsageError(f"No commit of {repository} has {path}. Give its path from the repository's folder.")
    if _git(repository, "rev-parse", "--is-shallow-repository").strip() == b"true":
        log.warning("%s is a shallow clone. `git fetch --unshallow` gets its earlier commits.", repository)
    editions: list[Edition | Unread] = []
    in_second, previous = Counter[int](), None
    for commit, at, blobs in commits:
        if blobs and blobs != previous:
            # Commits of one second keep their order.
            published = datetime.fromtimestamp(at, UTC) + timedelta(milliseconds=in_second[at])
            in_second[at] += 1
            editions.append(Edition(f"commit {commit[:10]}", published, partial(_files, repository, blobs)))
        elif previous and not blobs:
            log.warning("The commit %s deletes the files, so it is no edition.", commit[:10])
        previous = blobs
    if not editions:
        raise UsageError(f"{', '.join(paths)} holds no data file in any commit of {repository}. Check the path.")
    return editions


@contextmanager
def _files(repository: Path, blobs: dict[str, str]) -> Iterator[list[Path]]:
    with TemporaryDirectory(prefix="ijf-edition-") as folder:
        files = {Path(folder, path): blob for path, blob in blobs.items()}
        for file, blob in files.items():
            if not file.resolve().is_relative_to(Path(folder).resolve()):
                raise UsageError("It has a path that leads out of the repository. Check it with `git fsck`.")
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("wb") as out:
                _git(repository, "cat-file", "blob", blob, out=out)
        yield files_of(files)


def _git(repository: Path, *arguments: str, out: IO[bytes] | int = subprocess.PIPE) -> bytes:
    command = ["git", "-C", str(repository), "-c", "log.follow=false", *arguments]
    try:
        done = subprocess.run(command, stdout=out, stderr=subprocess.PIPE, check=False)
    except FileNotFoundError as error:
        raise UsageError("--git needs the `git` command. Install git.") from error
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        raise UsageError(f"git cannot read {repository}: {cause}. Give the folder of a clone, and paths within it.")
    return done.stdout
