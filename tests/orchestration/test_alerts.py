"""The failure webhook."""

import json

import dagster as dg
import pytest
from support.server import Reply, in_turn

SENSOR = "failure_webhook"


@pytest.fixture
def chat(servers, monkeypatch):
    chat = servers()
    chat.routes["/hook/secret"] = "ok"
    monkeypatch.setenv("IJF_WEBHOOK", f"{chat.url}/hook/secret")
    return chat


def test_final_failures_are_posted_once_in_one_message_a_source(dagster, project, registry, chat):
    project.write("raise ValueError('<!channel>')", "own/bad")
    runs = [dagster.materialize(key=dg.AssetKey(["own", "bad", "pages"])).run_id for _ in range(2)]
    to_be_retried, from_command_line = dagster.add_run(remote_job_origin=dagster.origin), dagster.add_run()
    for run in (to_be_retried, from_command_line):
        dagster.instance.report_run_failed(run, "It went silent.")
    assert dagster.defs.resolve_sensor_def(SENSOR).default_status is dg.DefaultSensorStatus.RUNNING
    assert [dagster.tick(SENSOR) for _ in range(3)] == ["Posted 2 messages.", *["Posted 0 messages."] * 2]
    posts = {post["source"]: post for post in (json.loads(hit.body) for hit in chat.hits())}
    assert posts["own/bad"]["runs"] == runs[::-1] and posts["own/reg"]["runs"] == [from_command_line.run_id]
    assert "2 runs failed" in posts["own/bad"]["text"] and "&lt;!channel&gt;" in posts["own/bad"]["text"]
    assert "It went silent." in posts["own/reg"]["text"]


@pytest.mark.parametrize("refusal", [Reply("Down", 500), Reply("", 302, {"Location": "/hook/secret"})])
def test_a_post_that_fails_is_said_without_the_url_and_sent_again(dagster, registry, chat, refusal):
    chat.routes["/hook/secret"] = in_turn(refusal, "ok")
    dagster.instance.report_run_failed(dagster.add_run())
    with pytest.raises(dg.Failure, match=f"IJF_WEBHOOK failed: HTTP Error {refusal.status}") as raised:
        dagster.tick(SENSOR)
    assert "secret" not in str(raised.value)
    assert dagster.tick(SENSOR) == "Posted 1 message."
    assert [hit.method for hit in chat.hits()] == ["POST", "POST"]
