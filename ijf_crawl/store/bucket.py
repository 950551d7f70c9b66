"""The few S3 calls that the store makes. They outlast a short outage, and their errors say what to check."""

import logging
import math
import random
import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from boto3.exceptions import Boto3Error, RetriesExceededError, S3UploadFailedError
from botocore import exceptions
from botocore.exceptions import BotoCoreError, ClientError

from ijf_crawl.errors import IjfError

log = logging.getLogger(__name__)

T = TypeVar("T")

#: How long a call is tried again. boto3's own retries can be used up within a second.
PATIENCE_SECONDS = 120.0
_LONGEST_PAUSE_SECONDS = 4.0
_LOST_RACE = ("PreconditionFailed", "NoSuchKey")
_PASSING_CODES = ("InternalError", "RequestTimeout", "ServiceUnavailable", "SlowDown")
# A 409 says that two writes met, and not that the other one won.
_PASSING_STATUSES = (408, 409, 429, 500, 502, 503, 504)
_NO_ANSWER = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    RetriesExceededError,
)
_DELETE_BATCH = 1000


class Stored(NamedTuple):
    content: bytes
    etag: str
    #: Seconds since it was written, at least, by the server's clock alone.
    age: float


class Bucket:
    def __init__(self, uri: str, client: Any) -> None:
        self.uri, self._client = uri.rstrip("/"), client
        self.name, _, prefix = self.uri.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""
        self._has_answered = False
        self._gave_up_at = -math.inf

    def listing(self, prefix: str) -> dict[str, Any]:
        def every_page() -> dict[str, Any]:
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self.name, Prefix=self._prefix + prefix
            )
            items = (item for page in pages for item in page.get("Contents", ()))
            return {item["Key"].removeprefix(self._prefix): item for item in items}

        return self._patiently(every_page)

    def get(self, path: str) -> Stored | None:
        def read() -> Stored | None:
            try:
                answer = self._client.get_object(Bucket=self.name, Key=self._prefix + path)
            except self._client.exceptions.NoSuchKey:
                return None
            return Stored(answer["Body"].read(), answer["ETag"], _age(answer))

        return self._patiently(read)

    def get_range(self, path: str, start: int, end: int) -> bytes:
        request = {"Bucket": self.name, "Key": self._prefix + path, "Range": f"bytes={start}-{end - 1}"}
        return self._patiently(lambda: bytes(self._client.get_object(**request)["Body"].read()))

    def put_if(self, path: str, content: bytes, etag: str | None) -> str | None:
        """Writes only over `etag`, or with None only where nothing is. Gives the new ETag if it wrote."""
        condition = {"IfMatch": etag} if etag else {"IfNoneMatch": "*"}

        def put() -> str | None:
            try:
                key = self._prefix + path
                return str(self._client.put_object(Bucket=self.name, Key=key, Body=content, **condition)["ETag"])
            except ClientError as error:
                if error.response["Error"]["Code"] not in _LOST_RACE:
                    raise
                return None

        if written := self._patiently(put):
            return written
        # A put whose answer was lost is repeated, and the repeat then loses to the first.
        stored = self.get(path)
        return stored.etag if stored and stored.content == content else None

    def upload(self, file: Path, path: str) -> None:
        self._patiently(lambda: self._client.upload_file(str(file), self.name, self._prefix + path))

    def download(self, path: str, file: Path) -> None:
        self._patiently(lambda: self._client.download_file(self.name, self._prefix + path, str(file)))

    def delete(self, paths: list[str]) -> None:
        for start in range(0, len(paths), _DELETE_BATCH):
            self._patiently(partial(self._delete_batch, paths[start : start + _DELETE_BATCH]))

    def _delete_batch(self, paths: list[str]) -> None:
        objects = [{"Key": self._prefix + path} for path in paths]
        answer = self._client.delete_objects(Bucket=self.name, Delete={"Objects": objects})
        for failure in answer.get("Errors", ()):
            if failure["Code"] in _PASSING_CODES:
                raise ClientError({"Error": failure}, "DeleteObjects")
            raise IjfError(f"{failure['Key']} cannot be deleted: {failure['Code']}. Allow s3:DeleteObject.")

    def _patiently(self, call: Callable[[], T]) -> T:
        began, pause = time.monotonic(), 0.25
        # Clearing up after an outage that ended the crawl must not wait it out again, call by call.
        deadline = began if began - self._gave_up_at < PATIENCE_SECONDS else began + PATIENCE_SECONDS
        is_told = False
        while True:
            try:
                result = call()
            except (BotoCoreError, Boto3Error, ClientError) as error:
                if not self._may_pass(error):
                    raise IjfError(
                        f"The data root {self.uri} cannot be used: {error}. Check that the bucket exists, "
                        "and the AWS credentials, region and endpoint (AWS_ENDPOINT_URL)."
                    ) from error
                if time.monotonic() >= deadline:
                    self._gave_up_at = time.monotonic()
                    raise IjfError(
                        f"The data root {self.uri} has failed for {PATIENCE_SECONDS:g} s: {error}. "
                        "Try again when S3 is back: a crawl goes on from its checkpoint."
                    ) from error
                if not is_told:
                    log.warning("%s failed; trying again for up to %g s. %s", self.uri, PATIENCE_SECONDS, error)
                    is_told = True
                time.sleep(random.uniform(pause / 2, pause))
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            else:
                self._has_answered, self._gave_up_at = True, -math.inf
                return result

    def _may_pass(self, error: BaseException) -> bool:
        cause = error.__context__ if isinstance(error, S3UploadFailedError) else error
        if isinstance(cause, ClientError):
            status = cause.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
            return status in _PASSING_STATUSES or cause.response.get("Error", {}).get("Code") in _PASSING_CODES
        # An endpoint that has never answered is more likely mistyped than down.
        return self._has_answered and isinstance(cause, _NO_ANSWER)


def _age(answer: dict[str, Any]) -> float:
    if not (now := answer["ResponseMetadata"]["HTTPHeaders"].get("date")):
        return 0
    # A proxy may add a second date after the first. Both times are in whole seconds, hence the one taken off.
    answered_at = parsedate_to_datetime(now.partition("GMT")[0] + "GMT")
    return max(0, float((answered_at - answer["LastModified"]).total_seconds()) - 1)
