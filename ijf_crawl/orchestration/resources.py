"""The data root as a Dagster resource."""

from typing import Any

from ijf_crawl import environment
from ijf_crawl.orchestration.internals import LazyS3Resource
from ijf_crawl.store.locate import is_s3, open_root
from ijf_crawl.store.root import Root


class DataRoot(LazyS3Resource):
    """Where crawls are stored: a folder or s3://bucket/prefix, by default IJF_DATA.

    The other fields are those of dagster-aws's S3Resource. Left unset, they are found in the usual AWS ways.
    """

    location: str | None = None

    def open(self) -> Root:
        location = self.location or environment.DATA.text()
        return open_root(location, self.get_client() if is_s3(location) else None)


def resources() -> dict[str, Any]:
    # Users' run configs and assets name this key, so it serves a root on disk too.
    return {"s3": DataRoot()}


def data_root(context: Any) -> Root:
    """For an asset or sensor that declares `required_resource_keys={"s3"}`."""
    resource: DataRoot = context.resources.s3
    return resource.open()
