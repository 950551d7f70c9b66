"""A data root in a bucket, against a real S3 server."""

import json
import threading
import time

import pytest
from support.project import wait_until
from support.registry import DAY

from ijf_crawl import api
from ijf_crawl.errors import IjfError
from ijf_crawl.store.root import AlreadyRunning

NAME = "checkpoints/db=own/s=reg/test"


def keys(bucket, prefix):
    return [item.key for item in bucket.objects.filter(Prefix=f"some/prefix/{prefix}")]


def another_machine(monkeypatch, folder):
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("IJF_CACHE", str(folder / "cache"))
    return api.open_root()


def test_a_crawl_killed_in_one_folder_finishes_from_another(project, registry, bucket, monkeypatch):
    monkeypatch.setenv("IJF_LEASE_SECONDS", "3")
    release = threading.Event()
    registry.server.routes["/record/R5"] = lambda hit: release.wait(120) and registry.detail(hit)
    command = ("own", "reg", "crawl", "-f", DAY, "-t", DAY, "--no-text", "--concurrency", "1")
    process = project.start("pipe", *command)

    def has_flushed():
        segments = (bucket.Object(key).get()["Body"].read() for key in keys(bucket, "checkpoints") if "jsonl" in key)
        return any(b"Record R4" in segment for segment in segments)

    wait_until(has_flushed)
    process.kill()
    process.wait()
    release.set()

    another_machine(monkeypatch, project.folder / "second")
    project.pipe(*command)
    assert sorted(hit.path[8:] for hit in registry.server.hits("/record")) == sorted([*registry.ids, "R5"])
    assert keys(bucket, "checkpoints") == []

    another_machine(monkeypatch, project.folder / "third")
    answer = project.pipe("sql", "SELECT count(*) AS n, count(DISTINCT rid) AS rids FROM pages", "--format", "json")
    assert json.loads(answer.stdout) == [{"n": 14, "rids": 7}]
    assert api.reparse("own/reg", no_text=True)[0].is_complete


def test_a_crawl_stored_again_is_seen_by_a_machine_that_had_the_old_copy(project, registry, bucket, monkeypatch):
    project.crawl(max_requests=4)
    assert project.sql("SELECT count(*) FROM pages") == [(6,)]
    with monkeypatch.context() as patch:
        another_machine(patch, project.folder / "second")
        project.crawl()
    assert project.sql("SELECT count(*) FROM pages") == [(14,)]


def test_a_live_lease_keeps_another_machine_out(project, bucket, monkeypatch):
    monkeypatch.setenv("IJF_LEASE_SECONDS", "8")
    with api.open_root().claim(NAME):
        other = another_machine(monkeypatch, project.folder / "second")
        with pytest.raises(AlreadyRunning), other.claim(NAME):
            pass
    with other.claim(NAME):
        assert keys(bucket, NAME) == [f"some/prefix/{NAME}.lease"]


def test_a_run_that_lost_its_lease_can_neither_publish_nor_log(project, bucket, monkeypatch):
    monkeypatch.setenv("IJF_LEASE_SECONDS", "0.4")
    root = api.open_root()
    with root.claim(NAME) as scratch:
        storage = root.checkpoint_storage(NAME)
        bucket.put_object(Key=f"some/prefix/{NAME}.lease", Body=b"the new holder")
        bucket.put_object(Key=f"some/prefix/{NAME}/00000000.jsonl", Body=b"its first line\n")
        time.sleep(0.3)
        (scratch / "file").touch()
        with pytest.raises(IjfError, match="took over"):
            root.publish(scratch / "file", "pages/late.parquet")
        with pytest.raises(IjfError, match="Another run"):
            storage.write(b"line\n")
            storage.flush()
        storage.close()
    assert bucket.Object(f"some/prefix/{NAME}.lease").get()["Body"].read() == b"the new holder"


def test_each_line_is_uploaded_once_and_over_a_thousand_segments_read_back(bucket):
    root, lines = api.open_root(), [b"%d\n" % number for number in range(1010)]
    with root.claim(NAME):
        storage = root.checkpoint_storage(NAME)
        for line in lines:
            storage.write(line)
            storage.flush()
        storage.close()
    sizes = [item.size for item in bucket.objects.filter(Prefix=f"some/prefix/{NAME}/")]
    assert sizes == [len(line) for line in lines]
    with root.claim(NAME):
        storage = root.checkpoint_storage(NAME)
        assert storage.read(0, 10_000) == b"".join(lines)
        storage.delete()
        storage.close()
    assert keys(bucket, "checkpoints") == []


@pytest.mark.parametrize("fault", ["no bucket", "no credentials"])
def test_an_unusable_bucket_is_said_before_any_request(project, registry, bucket, monkeypatch, fault):
    if fault == "no bucket":
        monkeypatch.setenv("IJF_DATA", "s3://no-such-bucket/data")
    else:
        monkeypatch.delenv("AWS_ACCESS_KEY_ID")
        monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
        monkeypatch.setenv("HOME", str(project.folder))
    with pytest.raises(IjfError, match="NoSuchBucket" if fault == "no bucket" else "locate credentials"):
        project.crawl()
    assert not registry.server.log
