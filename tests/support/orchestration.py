"""The project's Dagster definitions on a real instance, with the dagster.yaml that users get."""

import shutil
from datetime import UTC, datetime, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

import dagster as dg
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin

from ijf_crawl.orchestration.project import definitions
from ijf_crawl.orchestration.runs import range_tags
from support.project import CHECKOUT
from support.registry import DAY

KEY = dg.AssetKey(["own", "reg", "pages"])
STEP = "own__reg__pages"
#: Where it is about noon, so that no test runs past midnight.
NOON = f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"


def ago(days, zone=NOON):
    return str(datetime.now(ZoneInfo(zone)).date() - timedelta(days))


def window(request):
    return tuple(request.tags[tag] for tag in range_tags("", ""))


def values(event):
    return {name: entry.value for name, entry in event.metadata.items()}


def why(result):
    [event] = result.get_step_failure_events()
    return event.step_failure_data.user_failure_data.description


class Dagster:
    #: Marks a run as launched by the daemon or the UI.
    origin = RemoteJobOrigin(RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("ijf_crawl"), "repository"), "job")

    def __init__(self, instance):
        self.instance, self.cursors = instance, {}

    @cached_property
    def defs(self):
        """Loaded at first use, so a test writes its crawlers before."""
        return definitions()

    def job(self, *keys):
        return self.defs.resolve_implicit_global_asset_job_def().get_subset(asset_selection=set(keys or [KEY]))

    def materialize(self, first=DAY, last=None, key=KEY, **config):
        run_config = {"ops": {key.to_python_identifier(): {"config": {"no_text": True, **config}}}}
        return self._execute(self.job(key), run_config, range_tags(first, last or first))

    def build(self):
        return self._execute(self.defs.resolve_job_def("warehouse_build"), {}, {})

    def tick(self, name="own__reg__daily"):
        """Gives the run that the sensor asks for, or else its reason. The cursor is kept, as by the daemon."""
        repository = self.defs.get_repository_def()
        options = {"cursor": self.cursors.get(name), "repository_def": repository, "resources": self.defs.resources}
        with dg.build_sensor_context(self.instance, **options) as context:
            result = repository.get_sensor_def(name).evaluate_tick(context)
        self.cursors[name] = result.cursor
        assert len(result.run_requests) <= 1
        return result.run_requests[0] if result.run_requests else result.skip_message

    def launch(self, request):
        return self._execute(self.defs.resolve_job_def("own__reg__crawl"), request.run_config, request.tags)

    def add_run(self, status=dg.DagsterRunStatus.STARTED, job=None, **options):
        """A run that no process is behind."""
        tags = {} if job else range_tags(DAY, DAY)
        return self.instance.create_run_for_job(job or self.job(), status=status, tags=tags, **options)

    def status(self, run):
        return self.instance.get_run_by_id(run.run_id).status

    def will_retry(self, result):
        return self.instance.get_run_by_id(result.run_id).tags["dagster/will_retry"] == "true"

    def green(self, key=KEY):
        return sorted(self.instance.get_materialized_partitions(key))

    def log(self, run):
        return [entry.user_message for entry in self.instance.all_logs(run.run_id) if not entry.is_dagster_event]

    def _execute(self, job, run_config, tags):
        quiet = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}
        return job.execute_in_process({**run_config, **quiet}, self.instance, raise_on_error=False, tags=tags)


def make_home(folder):
    shutil.copy(CHECKOUT / "dagster.yaml", folder)
    with dg.DagsterInstance.from_config(str(folder)) as instance:
        instance.get_runs()
        instance.all_instigator_state()
