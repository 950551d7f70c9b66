"""Three days of a real `dagster-daemon`, whose clock the test moves."""

import json
import os
import signal
import time
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import dagster as dg
from dagster._core.definitions.freshness import FreshnessState
from dagster._core.scheduler.instigation import InstigatorStatus, TickStatus
from support.orchestration import KEY, NOON, ago, window
from support.project import CHECKOUT, wait_until
from support.server import Reply

DEFINITIONS = """
import dagster as dg
from ijf_crawl.orchestration.project import definitions

whole = definitions(executor=dg.in_process_executor)
defs = dg.Definitions(
    assets=[asset for asset in whole.assets if dg.AssetKey(["own", "reg", "pages"]) in asset.keys],
    sensors=[sensor for sensor in whole.sensors if sensor.name in ("own__reg__daily", "notify")],
    resources=whole.resources,
    executor=whole.executor,
)
del whole
"""


class Clock:
    def __init__(self, file):
        self.file = file
        self.set(datetime.now(ZoneInfo(NOON)))

    def set(self, moment):
        self.ahead = moment.timestamp() - time.time()
        (draft := self.file.with_suffix(".new")).write_text(str(self.ahead))
        draft.replace(self.file)

    def now(self):
        return datetime.fromtimestamp(time.time() + self.ahead, ZoneInfo(NOON))


@contextmanager
def daemon(project, clock):
    """The code server is one of its own, as one that the daemon starts takes a leap in time for the daemon's death."""
    (project.folder / "own_definitions.py").write_text(DEFINITIONS)
    socket = Path(os.environ["TMPDIR"]) / "code"
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, [CHECKOUT / "tests/support/clock", CHECKOUT])),
        "TEST_CLOCK": str(clock.file),
        "FRESHNESS_DAEMON_INTERVAL_SECONDS": "2",
        "DAGSTER_DAEMON_HEARTBEAT_TOLERANCE": str(10**7),
    }
    started = [project.start("dagster", "api", "grpc", "-f", "own_definitions.py", "-s", socket, env=environment)]
    try:
        wait_until(lambda: socket.exists() or started[0].poll() is not None)
        assert started[0].poll() is None
        started.append(project.start("dagster-daemon", "run", "--grpc-socket", socket, env=environment))
        yield
    finally:
        for process in started:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            print(process.log.read_text()[-5000:])


def test_midnight_the_hourly_retry_and_freshness_with_their_notices(dagster, project, registry, servers, monkeypatch):
    instance, chat, clock = dagster.instance, servers(), Clock(project.folder / "clock")
    chat.routes["/"] = "ok"
    monkeypatch.setenv("IJF_NOTIFY", f"json://127.0.0.1:{chat.port}/")
    monkeypatch.setenv("IJF_SENSORS", "own/reg")
    # Dagster's immediate retries would only add runs.
    settings = Path(os.environ["DAGSTER_HOME"]) / "dagster.yaml"
    settings.write_text(settings.read_text().replace("max_retries: 2", "max_retries: 0"))
    project.write(registry.module(time_zone=NOON, catch_up_days=1, no_text=True))
    project.crawl(ago(2), ago(1))
    today, midnight = ago(0), clock.now().replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(1)

    def sensor(name):
        return next((state for state in instance.all_instigator_state() if state.instigator_name == name), None)

    def tick_at(moment, name="own__reg__daily"):
        """Moves the clock, and waits for the sensor's first whole tick after that."""
        clock.set(moment)

        def ended():
            time.sleep(0.3)
            state = sensor(name)
            ticks = instance.get_ticks(state.instigator_origin_id, state.selector_id, limit=1) if state else []
            return [t for t in ticks if t.timestamp >= moment.timestamp() - 1 and t.status is not TickStatus.STARTED]

        [tick] = wait_until(ended)
        assert not tick.error
        return tick

    def ended_run(tick):
        [run_id] = tick.run_ids
        wait_until(lambda: time.sleep(0.3) or instance.get_run_by_id(run_id).is_finished)
        return instance.get_run_by_id(run_id)

    def freshness():
        time.sleep(0.3)
        record = instance.get_freshness_state_records([KEY]).get(KEY)
        return record and record.freshness_state

    def told():
        return [json.loads(hit.body)["title"] for hit in chat.hits()]

    clock.set(midnight - timedelta(minutes=10))
    with daemon(project, clock):
        assert tick_at(midnight - timedelta(minutes=10)).skip_reason == "Nothing is due."

        registry.server.routes["/list"] = Reply("Down", 400)
        failed = ended_run(tick_at(midnight + timedelta(minutes=1)))
        assert (failed.status, window(failed)) == (dg.DagsterRunStatus.FAILURE, (today, today))

        registry.server.routes["/list"] = registry.listing
        assert "tried hourly" in tick_at(midnight + timedelta(minutes=55)).skip_reason
        wait_until(told)
        retried = ended_run(tick_at(midnight + timedelta(minutes=65)))
        assert (retried.status, dagster.green()) == (dg.DagsterRunStatus.SUCCESS, [today])
        green_at = clock.now()

        instance.update_instigator_state(sensor("own__reg__daily").with_status(InstigatorStatus.STOPPED))
        tick_at(green_at + timedelta(hours=47), "notify")
        wait_until(lambda: freshness() is FreshnessState.PASS)
        assert told() == ["own/reg: a run failed"]

        tick_at(green_at + timedelta(hours=48, minutes=1), "notify")
        wait_until(lambda: freshness() is FreshnessState.FAIL)
        tick_at(green_at + timedelta(hours=50), "notify")
        assert told() == ["own/reg: a run failed", "own/reg: stale"]
        assert len(instance.get_runs()) == 2
