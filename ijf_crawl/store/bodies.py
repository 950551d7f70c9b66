"""Large bodies, each a file that is named by its SHA-256, so that one that has not changed is kept once."""

import shutil
from pathlib import Path
from typing import BinaryIO, cast

import pyarrow as pa

from ijf_crawl.store.root import Root
from ijf_crawl.store.schemas import folder

_COMPRESSED = ".zst"
_PIECE = 1 << 22


def store(root: Root, db: str, s: str, file: Path, sha256: str, compress: bool) -> str:
    """Gives the body's path. `file` is moved there, unless it is compressed: then it is kept for `as_file`."""
    path = f"{folder('bodies', db, s)}/{sha256}"
    if compress and not root.fingerprints(path):
        plain, file, path = (
            file.rename(file.with_name(sha256)),
            file.with_name(sha256 + _COMPRESSED),
            path + _COMPRESSED,
        )
        with plain.open("rb") as source, pa.output_stream(file, compression="zstd") as target:
            shutil.copyfileobj(source, target, _PIECE)
    file.chmod(0o644)
    root.publish(file, path)
    return path


def stored(root: Root, db: str, s: str) -> dict[str, str]:
    """The path of each of a source's bodies, with the SHA-256 that it is named by."""
    place = folder("bodies", db, s)
    return {f"{place}/{name}": name.removesuffix(_COMPRESSED) for name in root.names(place)}


def open_body(root: Root, path: str) -> BinaryIO:
    file = root.local(path)
    return cast(BinaryIO, pa.input_stream(file, compression="zstd")) if file.suffix == _COMPRESSED else file.open("rb")


def as_file(root: Root, path: str, scratch: Path) -> Path:
    """The body as a plain file, which a compressed one is only in `scratch`."""
    if not path.endswith(_COMPRESSED):
        return root.local(path)
    plain = scratch / Path(path).stem
    if not plain.exists():
        with open_body(root, path) as source, plain.open("wb") as target:
            shutil.copyfileobj(source, target, _PIECE)
    return plain
