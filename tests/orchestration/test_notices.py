"""IJF_NOTIFY."""

import json
import time
from datetime import UTC, datetime, timedelta

import dagster as dg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import time_machine
from support.registry import FIELDS
from support.server import Reply

from ijf_crawl import api
from ijf_crawl.outbox.destinations import Destination
from ijf_crawl.outbox.notices import MOST_WAITING, Notice, Queue
from ijf_crawl.store.decisions import STAMPED, Decisions
from ijf_crawl.store.root import file_lock


@pytest.fixture
def chat(servers, monkeypatch):
    chat = servers()
    chat.routes.update({"/first-secret": "ok", "/second-secret": "ok"})
    monkeypatch.setenv("IJF_NOTIFY", ", ".join(f"json://127.0.0.1:{chat.port}{path}" for path in chat.routes))
    return chat


@pytest.fixture
def news(dagster, chat):
    """Ticks twice, and gives what the first destination was sent."""

    def tick():
        chat.log.clear()
        dagster.tick("notify")
        assert dagster.tick("notify") == "Sent 0 notices; 0 waiting."
        return "\n".join("{title}\n{message}".format(**json.loads(hit.body)) for hit in chat.hits("/first"))

    return tick


def test_a_destination_that_fails_is_told_later_and_the_other_once(dagster, registry, chat):
    chat.routes["/first-secret"] = Reply("Down", 500)
    dagster.instance.report_run_failed(dagster.add_run(remote_job_origin=dagster.origin), "To be retried.")
    dagster.instance.report_run_failed(dagster.add_run(), "It went silent.")
    said = dagster.tick("notify")
    assert said.startswith("Sent 1 notice; 1 waiting. URL 1 of IJF_NOTIFY") and "secret" not in said
    with pytest.raises(dg.Failure, match="500"):
        dagster.tick("notify")
    chat.routes["/first-secret"] = "ok"
    assert [dagster.tick("notify") for _ in "12"] == ["Sent 1 notice; 0 waiting.", "Sent 0 notices; 0 waiting."]
    [once] = chat.hits("/second")
    assert once.body == chat.hits("/first")[-1].body and b"went silent" in once.body and b"retried" not in once.body


def test_a_warning_and_a_wave_are_each_told_once(dagster, project, registry, news):
    project.write(registry.module(FIELDS))
    registry.records[0].name = ""
    assert dagster.materialize().success
    assert "name is empty in 1 of 7 records" in news()
    assert dagster.materialize().success and not news()
    del registry.records[2:]
    assert not dagster.materialize().success
    told = news()
    assert told.startswith("own/reg: a wave was held back\n") and told.count("5 of the 7 known records") == 1
    assert not dagster.materialize().success and not news()


def test_a_refusal_is_told_once_with_its_advice(dagster, project, registry, news):
    project.write(registry.module())
    registry.server.routes["/robots.txt"] = Reply("User-agent: *\nDisallow: /\n")
    result = dagster.materialize()
    failure = result.get_step_failure_events()[0].step_failure_data.user_failure_data
    advice = failure.metadata["advice"].value
    assert f"Refused: {registry.server.url}/list" in advice and advice in failure.description
    assert not dagster.will_retry(result) and "Once the site" not in failure.description
    told = news()
    assert told.startswith("own/reg: its site refuses the crawl\n") and told.count(advice) == 1
    assert not dagster.materialize().success and not news()


def test_staleness_and_damage_are_told_once_even_by_a_new_instance(dagster, project, registry, news):
    project.write(registry.module(daily=False), "own/rare")
    project.crawl(source="own/rare")
    crawl = project.crawl()
    with time_machine.travel(datetime.now(UTC) + timedelta(hours=47)) as clock:
        assert not news()
        clock.shift(timedelta(hours=2))
        told = news()
        assert told.startswith("own/reg: stale") and "own/rare" not in told
        file = project.data / f"pages/db=own/s=reg/{crawl.crawl_id}.parquet"
        whole = file.read_bytes()
        for _ in range(2):
            file.write_bytes(whole[:100])
            with file_lock(project.data / "warehouse/db=own/s=reg/build.lock", wait=False):
                assert f"{file.name} is damaged" in news()
            dagster.cursors.clear()
            assert not news()
            file.write_bytes(whole)
            assert not news()
    assert not (project.data / "warehouse.duckdb").exists()


def test_on_s3_a_missing_file_is_told(bucket, project, registry, news):
    project.crawl()
    assert not news()
    bucket.objects.filter(Prefix="some/prefix/pages/").delete()
    assert "is damaged or missing" in news()


def test_a_full_queue_counts_what_it_leaves_out():
    queue = Queue()
    for number in range(MOST_WAITING + 2):
        queue.add(Notice("own/reg", "a run failed", "x" * 3005, f"run:{number}", str(number)))
    assert queue.dropped == 2 and queue.waiting[0].text.endswith("(5 more characters are in Dagster)")


def test_a_tick_that_keeps_no_cursor_repeats_nothing_and_the_root_holds_no_text(dagster, project, registry, chat, news):
    chat.routes["/first-secret"] = Reply("Down", 500)
    dagster.instance.report_run_failed(dagster.add_run(), "Zebulon went silent.")
    dagster.tick("notify")
    chat.routes["/first-secret"], before = "ok", dagster.cursors["notify"]
    assert "Zebulon" in news()
    for cursor in (before, None):
        dagster.cursors["notify"] = cursor
        assert not news() and not chat.hits()
    stored = str([pq.read_table(file).to_pylist() for file in (project.data / "outbox").rglob("*.parquet")])
    assert stored.count("delivered") == 2 and "Zebulon" not in stored and "secret" not in stored


def test_notices_go_once_while_the_root_cannot_be_used_and_are_stored_later(dagster, project, registry, news):
    project.crawl()
    next(project.data.glob("pages/*/*/*.parquet")).write_bytes(b"cut")
    assert "is damaged" in news()
    away = project.data.rename(project.folder / "away")
    project.data.write_text("not a folder")
    dagster.instance.report_run_failed(dagster.add_run(), "It went silent.")
    sent = news()
    assert "data root: cannot be read" in sent and "went silent" in sent
    project.data.unlink()
    away.rename(project.data)
    assert not news()
    dagster.cursors.clear()
    assert not news()
    next(project.data.glob("outbox/notices/*.parquet")).write_bytes(b"cut")
    dagster.instance.report_run_failed(dagster.add_run(), "It went quiet.")
    sent = news()
    assert "went quiet" in sent and "is damaged" not in sent


@pytest.mark.parametrize("kept_in", ["notices/", "the cursor"])
def test_what_version_0_1_sent_is_not_sent_again(dagster, project, registry, chat, news, kept_in):
    crawl = project.crawl()
    (project.data / (path := f"pages/db=own/s=reg/{crawl.crawl_id}.parquet")).write_bytes(b"cut")
    key, issue = Destination(f"json://127.0.0.1:{chat.port}/first-secret").key, f"own/reg DAMAGED {path}"
    if kept_in == "notices/":
        schema = pa.schema([*STAMPED, ("destination", pa.string()), ("trouble", pa.string()), ("is_over", pa.bool_())])
        Decisions(api.open_root(), "notices", schema).append([{"destination": key, "trouble": issue, "is_over": False}])
        assert not news()
    else:
        dagster.instance.report_run_failed(sent := dagster.add_run(), "It was sent.")
        box = {"waiting": [["own/reg", "a run failed", "It waited.", None]], "known": [issue], "dropped": 0}
        old = {"since": time.time() - 60, "seen_runs": [sent.run_id], "warnings": {}, "outboxes": {key: box}}
        dagster.cursors["notify"] = json.dumps(old)
        assert news() == "own/reg: a run failed\nIt waited."
    assert b"is damaged" in chat.hits("/second")[0].body
