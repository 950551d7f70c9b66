"""The data root as a run sees it: on S3, through dagster-aws."""

from typing import Any

from dagster_aws.s3 import S3Resource

from ijf_crawl import environment
from ijf_crawl.store.locate import is_s3, open_root
from ijf_crawl.store.root import Root


class S3OnDemand(S3Resource):
    """Its parent makes a client for each step and tick, which searches for AWS credentials even with data on disk."""

    def get_object_to_set_on_execution_context(self) -> "S3OnDemand":
        return self


def resources() -> dict[str, Any]:
    # Left unconfigured, it finds credentials and an endpoint in the usual AWS ways.
    return {"s3": S3OnDemand()}


def data_root(context: Any) -> Root:
    location = environment.DATA.text()
    return open_root(location, context.resources.s3.get_client() if is_s3(location) else None)
