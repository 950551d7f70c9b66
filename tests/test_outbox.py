"""The record of what was delivered."""

import shutil

import pyarrow.parquet as pq
import pytest
from support.project import CHECKOUT

from ijf_crawl import api
from ijf_crawl.errors import IjfError
from ijf_crawl.outbox import ledger
from ijf_crawl.outbox.ledger import Channel, Delivery, Outbox, State


def test_the_watches_ledger_of_format_2_is_honoured(project):
    shutil.copytree(CHECKOUT / "tests/formats/2/watches", project.data / "watches")
    [row] = [row for row in pq.read_table(project.data / "watches/told").to_pylist() if row["event_id"]]
    where = row["watch_id"], row["destination"], row["event_id"]
    outbox = Outbox(api.open_root(), Channel.WATCHES)
    assert not outbox.is_owed(*where)
    outbox.record([Delivery(*where, State.WITHDRAWN)])
    assert Outbox(api.open_root(), Channel.WATCHES).is_owed(*where)


@pytest.mark.parametrize("place", ["disk", "S3"])
def test_many_files_are_merged_and_a_merge_that_stops_loses_nothing(project, request, monkeypatch, place):
    if place == "S3":
        request.getfixturevalue("bucket")
    monkeypatch.setattr(ledger, "MOST_FILES", 3)
    root = api.open_root()
    outbox = Outbox(root, Channel.WATCHES)
    for each in [
        Delivery("w", "old", state=State.REPLACED),
        Delivery("w", "new", "a", State.DELIVERED),
        Delivery("w", "new", "a", State.WITHDRAWN),
        Delivery("w", "new", "b", State.DELIVERED),
        Delivery("w", "idle"),
    ]:
        outbox.record([each])
    remove, removed = root.remove, []

    def remove_two(path):
        if len(removed) == 2:
            raise OSError("Stopped")
        removed.append(remove(path))

    with monkeypatch.context() as patch, pytest.raises(IjfError, match="outbox/watches cannot be used: Stopped"):
        patch.setattr(root, "remove", remove_two)
        Outbox(root, Channel.WATCHES)
    for _ in range(2):
        outbox = Outbox(root, Channel.WATCHES)
        assert outbox.states("w", "new") == {"a": State.WITHDRAWN, "b": State.DELIVERED}
        assert {each: outbox.is_replaced("w", each) for each in outbox.destinations("w")} == {
            "old": True,
            "new": False,
            "idle": False,
        }
        assert len(root.fingerprints("outbox")) == 1
