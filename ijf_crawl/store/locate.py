"""Opens the data root that a folder or an S3 URI names."""

from pathlib import Path
from typing import Any

from ijf_crawl import environment
from ijf_crawl.errors import UsageError
from ijf_crawl.store.root import Root


def is_s3(location: str) -> bool:
    return location.startswith("s3://")


def open_root(location: str | Path | Root | None = None, s3_client: Any = None) -> Root:
    if isinstance(location, Root):
        return location
    location = str(location or environment.DATA.text())
    if is_s3(location):
        from ijf_crawl.store.s3 import S3Root  # boto3 takes half a second to import.

        root: Root = S3Root(location, s3_client)
    elif "://" in location:
        raise UsageError(f"The data root is {location}. Set IJF_DATA to a folder or to s3://bucket/prefix.")
    else:
        root = Root(Path(location).expanduser().resolve())
    root.prepare()
    return root
