"""Keeps the URLs of watches, which are passwords, outside the data root. A root is copied and shared."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import pyarrow as pa

from ijf_crawl import environment
from ijf_crawl.errors import IjfError, UsageError
from ijf_crawl.store.decisions import STAMPED, Decisions
from ijf_crawl.store.locate import is_s3
from ijf_crawl.store.root import Root
from ijf_crawl.watches.model import Watch

#: Where version 0.1 kept them, under the data root.
_IN_THE_ROOT = "watches/destinations"
_FOLDER = "destinations"
#: `root` is the data root that they were given to. Removing a watch from a copy of it leaves them.
_SCHEMA = pa.schema([*STAMPED, ("url", pa.string()), ("root", pa.string())])


def save(root: Root, secret_id: str, urls: list[str]) -> None:
    with _opened(root) as store:
        store.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (store.home / _FOLDER).mkdir(mode=0o700, exist_ok=True)
        _of(store, secret_id).append({"url": url, "root": root.uri} for url in urls)


def urls_of(root: Root, watch: Watch) -> list[str]:
    """Those that could not yet be moved are read where they are."""
    if urls := _in_the_root(root, watch.secret_id):
        return urls
    with _opened(root) as store:
        if urls := list(dict.fromkeys(row["url"] for row in _of(store, watch.secret_id).read())):
            return urls
    raise IjfError(
        f"its URLs are not in {store.uri}. Copy that folder from the machine that has them, set "
        f"{environment.SECRETS.name}, or give them again with `pipe watch edit --to`. Its events wait."
    )


def move_out_of(root: Root, watches: list[Watch], is_worker: bool) -> str | None:
    """Says what it moved. They are stored before they are erased, so a kill loses none."""
    held = {PurePosixPath(path).parent.name for path in root.fingerprints(_IN_THE_ROOT)}
    moving, variable = [watch for watch in watches if watch.secret_id in held], environment.SECRETS
    if moving and is_worker and not root.is_local and variable.text() == variable.default:
        # The next run may be on another worker, and this one's disk may be gone by then.
        raise IjfError(f"Set {variable.name} to a folder or an S3 prefix that all workers share, and they are moved.")
    for watch in moving:
        save(root, watch.secret_id, _in_the_root(root, watch.secret_id))
    _erase_in_the_root(root, held)
    if not moving:
        return None
    return (
        f"The URLs of {', '.join(watch.name for watch in moving)} were moved out of the data root, to "
        f"{environment.SECRETS.text()}. Back that up, and give it to any other machine that runs the watches."
    )


def erase(root: Root, secret_ids: set[str]) -> None:
    """Also this machine's copies of any that another machine has erased."""
    _erase_in_the_root(root, secret_ids)
    if not secret_ids:
        return
    with _opened(root) as store:
        files = {path: PurePosixPath(path).parent.name for path in store.fingerprints(_FOLDER)}
        for secret_id in secret_ids & set(files.values()):
            owners = {row["root"] for row in _of(store, secret_id).read()} - {root.uri}
            if not any(is_s3(owner) or Path(owner).exists() for owner in owners):
                for path in (path for path in files if files[path] == secret_id):
                    store.remove(path)
        store.drop_stale_copies(_FOLDER)


def _of(store: Root, secret_id: str) -> Decisions:
    return Decisions(store, f"{_FOLDER}/{secret_id}", _SCHEMA)


def _in_the_root(root: Root, secret_id: str) -> list[str]:
    with _explained(f"{root.uri}/{_IN_THE_ROOT}"):
        return [row["url"] for row in Decisions(root, f"{_IN_THE_ROOT}/{secret_id}", _SCHEMA).read()]


def _erase_in_the_root(root: Root, secret_ids: set[str]) -> None:
    with _explained(f"{root.uri}/{_IN_THE_ROOT}"):
        for path in root.fingerprints(_IN_THE_ROOT):
            if PurePosixPath(path).parent.name in secret_ids:
                root.remove(path)
        root.drop_stale_copies(_IN_THE_ROOT)


@contextmanager
def _opened(root: Root) -> Iterator[Root]:
    variable = environment.SECRETS
    if is_s3(variable.text()):
        from ijf_crawl.store.s3 import S3Root  # boto3 takes half a second to import.

        store: Root = S3Root(variable.text())
    elif "://" in variable.text():
        raise UsageError(f"{variable.name} is neither a folder nor s3://bucket/prefix. Correct it.")
    else:
        store = Root(variable.folder())
    if f"{store.uri}/".startswith(f"{root.uri.rstrip('/')}/"):
        raise UsageError(f"{store.uri} is within the data root, which holds no secret. Set {variable.name} elsewhere.")
    with _explained(f"{store.uri} ({variable.name})"):
        yield store


@contextmanager
def _explained(place: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise IjfError(f"{place} cannot be used: {error}. Check its permissions and the free space.") from error
