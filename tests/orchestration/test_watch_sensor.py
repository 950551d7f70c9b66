"""The sensor that runs the watches."""

from datetime import UTC, datetime, timedelta

import dagster as dg
import time_machine
from support.orchestration import why
from support.registry import FIELDS
from support.server import Reply, in_turn

from ijf_crawl import api, watches

SENSOR = "watches_follow_crawls"


def test_it_runs_after_a_crawl_and_again_after_a_failed_delivery(dagster, project, registry, servers):
    def run():
        assert isinstance(dagster.tick(SENSOR), dg.RunRequest)
        return dagster.defs.resolve_job_def("watches_run").execute_in_process(
            instance=dagster.instance, raise_on_error=False
        )

    project.write(registry.module(FIELDS))
    project.crawl()
    assert dagster.tick(SENSOR) == "There are no watches." and not (project.data / "warehouse").exists()
    chat = servers()
    chat.routes["/secret"] = in_turn(Reply("Down", 500), "ok")
    watches.add(api.open_root(), "Bell", words="bell", to=[f"json://127.0.0.1:{chat.port}/secret"])
    assert run().success and "No crawl" in dagster.tick(SENSOR)

    registry.records[0].name = "Bell"
    project.crawl()
    failed = run()
    assert "500" in why(failed) and "/secret" not in str(dagster.instance.all_logs(failed.run_id))
    assert "tried again later" in dagster.tick(SENSOR)
    with time_machine.travel(datetime.now(UTC) + timedelta(minutes=6)):
        assert run().success and "No crawl" in dagster.tick(SENSOR)
    assert len(chat.hits()) == 2 and b"R1: changed" in chat.hits()[1].body
