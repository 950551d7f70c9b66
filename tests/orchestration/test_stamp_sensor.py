"""The sensor that has new responses timestamped."""

from datetime import UTC, datetime, timedelta

import dagster as dg
import time_machine
from support.authority import Authority
from support.orchestration import why
from support.server import Reply, in_turn

SENSOR = "stamps_follow_crawls"


def test_it_stamps_after_a_crawl_and_again_when_the_authority_is_back(dagster, project, registry, servers, monkeypatch):
    def run():
        assert isinstance(dagster.tick(SENSOR), dg.RunRequest)
        job = dagster.defs.resolve_job_def("stamps_run")
        return job.execute_in_process(instance=dagster.instance, raise_on_error=False)

    authority = Authority(servers(), project.folder / "tsa")
    authority.answer_with(in_turn(Reply("Down", 503), authority.sign))
    monkeypatch.setenv("IJF_TSA", authority.url)
    assert dagster.defs.resolve_sensor_def(SENSOR).default_status is dg.DefaultSensorStatus.RUNNING
    project.crawl()
    assert "HTTP 503" in why(run())
    assert project.crawl().is_complete and "tried again later" in dagster.tick(SENSOR)
    with time_machine.travel(datetime.now(UTC) + timedelta(minutes=6)):
        assert run().success and "No crawl" in dagster.tick(SENSOR)
    assert len(authority.requests) == 2 and len(list(project.data.glob("stamps/*"))) == 1
