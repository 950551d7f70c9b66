"""Posts failed runs to a webhook, one message for each source."""

import html
import json
import time
import urllib.request
from collections import defaultdict
from datetime import UTC, datetime

import dagster as dg

from ijf_crawl import environment
from ijf_crawl.display import counted, terminal
from ijf_crawl.orchestration import runs
from ijf_crawl.orchestration.models import GROUP

_FIRST_LOOK_BACK_SECONDS = 3600
_MESSAGE_WIDTH = 3000


def failure_sensor() -> dg.SensorDefinition:
    is_on = bool(environment.WEBHOOK.text())

    @dg.sensor(
        name="failure_webhook",
        description=f"Posts failures that will not be retried to {environment.WEBHOOK.name}.",
        minimum_interval_seconds=60,
        default_status=dg.DefaultSensorStatus.RUNNING if is_on else dg.DefaultSensorStatus.STOPPED,
    )
    def post_failures(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        if not (url := environment.WEBHOOK.text()):
            return dg.SkipReason(f"{environment.WEBHOOK.name} is not set.")
        now = time.time()
        state = json.loads(context.cursor or "null") or {"since": now - _FIRST_LOOK_BACK_SECONDS, "told": []}
        failed = dg.RunsFilter(
            statuses=[dg.DagsterRunStatus.FAILURE], updated_after=datetime.fromtimestamp(state["since"], UTC)
        )
        recent = [run for run in context.instance.get_runs(failed) if run.tags.get("dagster/will_retry") != "true"]
        by_source = defaultdict(list)
        for run in recent:
            for source in () if run.run_id in state["told"] else runs.sources_of(context.instance, run) or [GROUP]:
                by_source[source].append(run)
        for source, failures in by_source.items():
            # If a post fails, so does the tick: the cursor stays, and the next tick tries again.
            _post(url, source, failures, _why(context.instance, failures[0]))
        # The windows overlap, as a run's row may be written a moment after its time.
        context.update_cursor(json.dumps({"since": now - 60, "told": [run.run_id for run in recent]}))
        return dg.SkipReason(f"Posted {counted(len(by_source), 'message')}.")

    return post_failures


def _why(instance: dg.DagsterInstance, run: dg.DagsterRun) -> str:
    kinds = {dg.DagsterEventType.STEP_FAILURE, dg.DagsterEventType.RUN_FAILURE}
    for entry in instance.all_logs(run.run_id, of_type=kinds):
        event = entry.get_dagster_event()
        if event.is_step_failure and (failure := event.step_failure_data.user_failure_data):
            return failure.description or ""
        return event.step_failure_data.error_display_string if event.is_step_failure else event.message or ""
    return "No reason was logged."


def _post(url: str, source: str, failures: list[dg.DagsterRun], why: str) -> None:
    text = terminal(f"{source}: {counted(len(failures), 'run')} failed. The latest:\n{why}"[:_MESSAGE_WIDTH])
    # Chat services read <...> as a link or a mention, and the reason may quote a crawled page.
    message = {
        "text": html.escape(text, quote=False),
        "source": source,
        "runs": [run.run_id for run in failures],
    }
    try:
        request = urllib.request.Request(url, json.dumps(message).encode(), {"Content-Type": "application/json"})
        urllib.request.urlopen(request, timeout=15).close()
    except (OSError, ValueError) as error:
        cause = str(error).replace(url, "the URL")  # A webhook's URL is its password.
        raise dg.Failure(f"The post to {environment.WEBHOOK.name} failed: {cause}. Check it.") from None
