"""Has new responses timestamped after each crawl. That is a job of its own, so a slow authority holds up no crawl."""

import hashlib
import json
import time

import dagster as dg

from ijf_crawl import environment
from ijf_crawl.orchestration import heartbeat, runs
from ijf_crawl.orchestration.errors import as_dagster_errors
from ijf_crawl.orchestration.resources import data_root

STEP = "stamps"
FIRST_RETRY_SECONDS = 300
LONGEST_RETRY_SECONDS = 3600


@dg.op(name=STEP, required_resource_keys={"s3"})
def _stamp(context: dg.OpExecutionContext) -> None:
    # Each run loads this module, and few need these.
    from ijf_crawl.custody.stamps.authority import Authority
    from ijf_crawl.custody.stamps.stamping import stamp

    with as_dagster_errors(context), heartbeat.beating(context, "Stamping"):
        for line in stamp(data_root(context), Authority.from_environment()):
            context.log.info(line)


def stamp_sensor() -> dg.SensorDefinition:
    @dg.job(name="stamps_run", description="Does what `pipe stamp` does.", tags={"dagster/max_retries": 0})
    def job() -> None:
        _stamp()

    @dg.sensor(
        name="stamps_follow_crawls",
        description="Has new responses timestamped after any crawl, and again if the authority failed.",
        job=job,
        default_status=dg.DefaultSensorStatus.RUNNING if environment.TSA.text() else dg.DefaultSensorStatus.STOPPED,
        required_resource_keys={"s3"},
    )
    def follow(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if not environment.TSA.text():
            return dg.SkipReason(f"{environment.TSA.name} is not set.")
        if not (crawls := data_root(context).fingerprints("crawls")):
            return dg.SkipReason("Nothing has been crawled.")
        if any(run.job_name == job.name for run in runs.going(context.instance)):
            return dg.SkipReason("The last run is still going.")
        version = hashlib.sha256(json.dumps(crawls, sort_keys=True).encode()).hexdigest()
        last_version, asked_at, failures = json.loads(context.cursor or '["", 0, 0]')
        latest = context.instance.get_runs(dg.RunsFilter(job_name=job.name), limit=1)
        has_failed = bool(latest) and not latest[0].is_success
        # New crawls do not shorten the pause, or each would ask an authority that is down and send a notice.
        if has_failed and time.time() - asked_at < min(FIRST_RETRY_SECONDS * 2**failures, LONGEST_RETRY_SECONDS):
            return dg.SkipReason("The last run failed, and is tried again later.")
        if version == last_version and not has_failed:
            return dg.SkipReason("No crawl has ended since the last run.")
        context.update_cursor(json.dumps([version, time.time(), failures + 1 if has_failed else 0]))
        return dg.RunRequest()

    return follow
