"""What Dagster's storage says of runs: their steps, and whether they are going or will be retried."""

from datetime import UTC, datetime, timedelta

import dagster as dg

from ijf_crawl.orchestration.internals import forbid_retries, range_tags, steps_of, was_retried, will_retry

__all__ = ["failed_since", "forbid_retries", "going", "matching", "range_tags", "steps_of", "will_retry"]

_GOING = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
# The daemon launches a retry within seconds. After this long, it is not going to.
_RETRY_WAIT = timedelta(minutes=5)


def matching(instance: dg.DagsterInstance, which: dg.RunsFilter) -> list[dg.DagsterRun]:
    """The latest first."""
    return [record.dagster_run for record in instance.get_run_records(which)]


def going(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    """Runs that have not ended, and failed ones whose retry is about to be launched."""
    # In this order, a run that fails or is retried between two reads is still seen.
    before = matching(instance, dg.RunsFilter(statuses=_GOING))
    failed = failed_since(instance, datetime.now(UTC) - _RETRY_WAIT)
    waiting = [run for run in failed if will_retry(instance, run) and not was_retried(run)]
    return [*before, *waiting, *matching(instance, dg.RunsFilter(statuses=_GOING))]


def failed_since(instance: dg.DagsterInstance, moment: datetime) -> list[dg.DagsterRun]:
    """The latest first."""
    return matching(instance, dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE], updated_after=moment))
