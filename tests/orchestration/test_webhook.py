"""IJF_WEBHOOK."""

import json
import time

import dagster as dg
import pytest
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.scheduler.instigation import InstigatorState, InstigatorStatus, SensorInstigatorData
from support.server import Reply, in_turn

SENSOR = "notify"


@pytest.fixture
def chat(servers, monkeypatch):
    chat = servers()
    chat.routes["/hook/secret"] = "ok"
    monkeypatch.setenv("IJF_WEBHOOK", f"{chat.url}/hook/secret?sp=%2Frun&sig=a+b%3D")
    return chat


def test_final_failures_are_posted_once_in_one_message_a_source(dagster, project, registry, chat):
    project.write("raise ValueError('<!channel>')", "own/bad")
    runs = [dagster.materialize(key=dg.AssetKey(["own", "bad", "pages"])).run_id for _ in range(2)]
    to_be_retried, from_command_line = dagster.add_run(remote_job_origin=dagster.origin), dagster.add_run()
    for run in (to_be_retried, from_command_line):
        dagster.instance.report_run_failed(run, "It went silent.")
    assert dagster.defs.resolve_sensor_def(SENSOR).default_status is dg.DefaultSensorStatus.RUNNING
    assert [dagster.tick(SENSOR) for _ in range(3)] == [
        f"Sent {sent}; 0 waiting." for sent in ("3 notices", "0 notices", "0 notices")
    ]
    posts = {post["source"]: post for post in (json.loads(hit.body) for hit in chat.hits())}
    assert posts["own/bad"]["runs"] == runs[::-1] and posts["own/reg"]["runs"] == [from_command_line.run_id]
    assert "2 runs failed" in posts["own/bad"]["text"] and "&lt;!channel&gt;" in posts["own/bad"]["text"]
    assert posts["own/reg"] == {
        "text": "own/reg: 1 run failed. The latest:\nIt went silent.",
        "source": "own/reg",
        "runs": [from_command_line.run_id],
    }
    assert [hit.target for hit in chat.hits()] == ["/hook/secret?sp=%2Frun&sig=a+b%3D"] * 2


@pytest.mark.parametrize("refusal", [Reply("Down", 500), Reply("", 302, {"Location": "/hook/secret"})])
def test_a_post_that_fails_is_said_without_the_url_and_sent_again(dagster, registry, chat, refusal):
    chat.routes["/hook/secret"] = in_turn(refusal, refusal, "ok")
    dagster.instance.report_run_failed(dagster.add_run())
    said = dagster.tick(SENSOR)
    with pytest.raises(dg.Failure, match=f"IJF_WEBHOOK: .*{refusal.status}") as raised:
        dagster.tick(SENSOR)
    assert "secret" not in said + str(raised.value) + dagster.cursors[SENSOR]
    assert dagster.tick(SENSOR) == "Sent 1 notice; 0 waiting."
    assert [hit.method for hit in chat.hits()] == ["POST"] * 3


@pytest.mark.parametrize("url", ["ftp://127.0.0.1/secret", "http://127.0.0.1:secret/", "secret"])
def test_a_url_that_cannot_be_used_is_refused_and_not_shown(dagster, registry, monkeypatch, url):
    monkeypatch.setenv("IJF_WEBHOOK", url)
    with pytest.raises(dg.Failure, match="IJF_WEBHOOK: It is not an http") as raised:
        dagster.tick(SENSOR)
    assert "secret" not in str(raised.value)


def test_it_goes_on_from_the_sensor_of_version_0_1(dagster, registry, chat):
    def failed():
        dagster.instance.report_run_failed(run := dagster.add_run())
        return run.run_id

    failed()
    time.sleep(1.1)  # SQLite keeps a run's time to the second.
    since, posted, owed = time.time() - 0.05, failed(), failed()
    data = SensorInstigatorData(cursor=json.dumps({"since": since, "told": [posted]}))
    origin = dagster.origin.repository_origin.get_instigator_origin("failure_webhook")
    state = InstigatorState(origin, InstigatorType.SENSOR, InstigatorStatus.DECLARED_IN_CODE, data)
    dagster.instance.add_instigator_state(state)
    dagster.tick(SENSOR)
    later = failed()
    dagster.tick(SENSOR)
    assert [json.loads(hit.body)["runs"] for hit in chat.hits()] == [[owed], [later]]
