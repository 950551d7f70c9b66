"""S3 that fails for a while, clocks that differ, and a cache that processes share."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from support.project import wait_until
from support.s3 import free_port

from deploy.proof.outage import FlakyS3
from ijf_crawl import api
from ijf_crawl.errors import IjfError
from ijf_crawl.store import bucket as bucket_module
from ijf_crawl.store import lease
from ijf_crawl.store.bucket import Bucket
from ijf_crawl.store.lease import Lease
from ijf_crawl.store.root import AlreadyRunning


@pytest.fixture
def s3(bucket, s3_environment, monkeypatch):
    """boto3's own retries are off, so that they hide nothing. The `bucket` fixture goes round the proxy."""
    with FlakyS3(s3_environment["AWS_ENDPOINT_URL"]) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
        yield proxy


@pytest.fixture
def store(s3, bucket):
    import boto3

    return Bucket(f"s3://{bucket.name}", boto3.Session().client("s3"))


def first_time(answer):
    seen = set()

    def decide(*request):
        is_new = request not in seen
        seen.add(request)
        return answer(*request) if is_new else None

    return decide


@pytest.mark.parametrize("fault", ["503", "409", "lost answer"])
def test_a_crawl_goes_on_when_each_call_fails_once(project, registry, bucket, s3, fault, caplog, monkeypatch):
    monkeypatch.setattr(bucket_module.random, "uniform", lambda *_: 0)
    if fault == "lost answer":
        s3.lose_answer = first_time(lambda method, path: method != "GET" or "list-type" not in path)
    else:
        s3.refuse = first_time(lambda method, path: int(fault) if fault == "503" or method == "PUT" else None)
    assert project.crawl().is_complete and "trying again" in caplog.text
    monkeypatch.setenv("IJF_CACHE", str(project.folder / "another"))
    assert project.sql("SELECT count(*), count(DISTINCT rid) FROM pages") == [(14, 7)]
    assert len(registry.server.hits("/record")) == 7
    assert not list(bucket.objects.filter(Prefix="some/prefix/checkpoints"))


def test_what_will_not_pass_is_said_at_once_and_a_long_outage_in_the_end(s3, store, monkeypatch):
    s3.refuse = lambda *_: 403
    with pytest.raises(IjfError, match="AccessDenied"):
        store.get("x")
    assert len(s3.refused) == 1
    monkeypatch.setattr(bucket_module, "PATIENCE_SECONDS", 0.5)
    s3.refuse = lambda *_: 503
    with pytest.raises(IjfError, match="goes on from its checkpoint"):
        store.get("x")
    assert len(s3.refused) > 2
    monkeypatch.setattr(bucket_module, "PATIENCE_SECONDS", 120)
    del s3.refused[:]
    with pytest.raises(IjfError):
        store.delete(["x"])
    assert len(s3.refused) == 1
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(IjfError, match="AWS_ENDPOINT_URL"):
        api.open_root()


def test_a_renewal_that_was_stored_but_never_answered_keeps_the_lease(s3, store, monkeypatch, caplog):
    monkeypatch.setattr(bucket_module, "PATIENCE_SECONDS", 0)
    held = Lease(store, "lease", "here", 600)
    before = store.get("lease").etag
    s3.lose_answer = lambda *_: True
    with pytest.raises(IjfError, match="has failed"):
        held.require_held()
    s3.lose_answer = lambda *_: False
    assert store.get("lease").etag != before
    held.require_held()
    s3.refuse = lambda *_: 503
    held.release()
    assert "not given back" in caplog.text


@pytest.mark.parametrize("skew", [61, -3600])
def test_a_wrong_clock_neither_takes_a_live_lease_nor_keeps_a_dead_one(store, monkeypatch, skew):
    def set_clock(offset):
        clock = SimpleNamespace(time=lambda: time.time() + offset, monotonic=time.monotonic, sleep=time.sleep)
        monkeypatch.setattr(lease, "time", clock)

    held = Lease(store, "live", "there", 60)
    store.put_if("dead", json.dumps({"machine": "there", "seconds": 1}).encode(), None)
    set_clock(skew)
    with ThreadPoolExecutor() as threads:
        rival = threads.submit(Lease, store, "live", "here", 60)
        Lease(store, "dead", "here", 60).release()
        wait_until(lambda: held.require_held() or rival.done())
        assert isinstance(rival.exception(), AlreadyRunning)
    held.release()


def test_an_object_s_age_is_told_by_the_server(store):
    store.put_if("x", b"", None)
    wait_until(lambda: 0 < store.get("x").age < 600)


@pytest.mark.parametrize("meanwhile", ["read", "replaced", "swept"])
def test_a_download_in_progress_holds_nobody_up_and_undoes_nothing(project, bucket, s3, meanwhile):
    path, started, go_on = "crawls/one.parquet", threading.Event(), threading.Event()
    bucket.put_object(Key=f"some/prefix/{path}", Body=b"old")
    filler, other = api.open_root(), api.open_root()

    def stall(method, target):
        if method == "GET" and target.endswith(path) and not started.is_set():
            started.set()
            go_on.wait(120)
        return False

    s3.lose_answer = stall
    with ThreadPoolExecutor() as threads:
        filling = threads.submit(filler.mirror, "crawls")
        try:
            assert started.wait(60)
            if meanwhile == "replaced":
                (project.folder / "new").write_bytes(b"new")
                other.publish(project.folder / "new", path)
            elif meanwhile == "swept":
                other.drop_stale_copies("crawls")
            else:
                assert api.open_root().local(path).read_bytes() == b"old"
            assert not filling.done()
        finally:
            go_on.set()
        filling.result()
    assert (filler.home / path).read_bytes() == (b"new" if meanwhile == "replaced" else b"old")
    assert sorted(file.name for file in (filler.home / "crawls").iterdir()) == ["one.parquet", "one.parquet.etag"]
