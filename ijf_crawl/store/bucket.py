"""The few S3 calls that the store makes, with errors that say what to check."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from boto3.exceptions import Boto3Error
from botocore.exceptions import BotoCoreError, ClientError

from ijf_crawl.errors import IjfError

_LOST_RACE = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")
_DELETE_BATCH = 1000


class Bucket:
    def __init__(self, uri: str, client: Any) -> None:
        self.uri, self._client = uri.rstrip("/"), client
        self.name, _, prefix = self.uri.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""

    def listing(self, prefix: str) -> dict[str, Any]:
        with self._explained():
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self.name, Prefix=self._prefix + prefix
            )
            items = (item for page in pages for item in page.get("Contents", ()))
            return {item["Key"].removeprefix(self._prefix): item for item in items}

    def get(self, path: str) -> tuple[bytes, str] | None:
        """An object's content and ETag."""
        with self._explained():
            try:
                answer = self._client.get_object(Bucket=self.name, Key=self._prefix + path)
            except self._client.exceptions.NoSuchKey:
                return None
            return answer["Body"].read(), answer["ETag"]

    def get_range(self, path: str, start: int, end: int) -> bytes:
        with self._explained():
            answer = self._client.get_object(
                Bucket=self.name, Key=self._prefix + path, Range=f"bytes={start}-{end - 1}"
            )
            return bytes(answer["Body"].read())

    def put_if(self, path: str, content: bytes, etag: str | None) -> str | None:
        """Writes only over `etag`, or with None only where nothing is. Gives the new ETag if it wrote."""
        condition = {"IfMatch": etag} if etag else {"IfNoneMatch": "*"}
        with self._explained():
            try:
                key = self._prefix + path
                return str(self._client.put_object(Bucket=self.name, Key=key, Body=content, **condition)["ETag"])
            except ClientError as error:
                if error.response["Error"]["Code"] not in _LOST_RACE:
                    raise
        # boto3 repeats a put whose answer was lost, and the repeat then loses to the first.
        stored = self.get(path)
        return stored[1] if stored and stored[0] == content else None

    def upload(self, file: Path, path: str) -> None:
        with self._explained():
            self._client.upload_file(str(file), self.name, self._prefix + path)

    def download(self, path: str, file: Path) -> None:
        with self._explained():
            self._client.download_file(self.name, self._prefix + path, str(file))

    def delete(self, paths: list[str]) -> None:
        for start in range(0, len(paths), _DELETE_BATCH):
            objects = [{"Key": self._prefix + path} for path in paths[start : start + _DELETE_BATCH]]
            with self._explained():
                answer = self._client.delete_objects(Bucket=self.name, Delete={"Objects": objects})
            for failure in answer.get("Errors", ()):
                raise IjfError(f"{failure['Key']} cannot be deleted: {failure['Code']}. Allow s3:DeleteObject.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, Boto3Error, ClientError) as error:
            raise IjfError(
                f"The data root {self.uri} cannot be used: {error}. Check that the bucket exists, "
                "and the AWS credentials, region and endpoint (AWS_ENDPOINT_URL)."
            ) from error
