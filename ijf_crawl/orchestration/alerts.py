"""Posts failed runs to a webhook, one message for each source."""

import html
import http.client
import json
import time
import urllib.request
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import dagster as dg

from ijf_crawl import environment
from ijf_crawl.display import counted, terminal
from ijf_crawl.orchestration import runs
from ijf_crawl.orchestration.internals import events_of

FIRST_LOOK_BACK_SECONDS = 3600
# Ticks look at overlapping times, as a run's row may be written a moment after its time.
OVERLAP_SECONDS = 60
_MESSAGE_WIDTH = 3000


def failure_sensor(names: Mapping[str, str]) -> dg.SensorDefinition:
    """`names` gives the source of each step."""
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
        instance, now = context.instance, time.time()
        state = json.loads(context.cursor or "null") or {"since": now - FIRST_LOOK_BACK_SECONDS, "told": []}
        failed = runs.failed_since(instance, datetime.fromtimestamp(state["since"], UTC))
        final = [run for run in failed if not runs.will_retry(instance, run)]
        by_source: dict[str, dict[str, str]] = defaultdict(dict)
        for run in final:
            for step, why in () if run.run_id in state["told"] else failed_steps(instance, run):
                if step in names:
                    by_source[names[step]][run.run_id] = why
        for source, reasons in by_source.items():
            # If a post fails, so does the tick: the cursor stays, and the next tick tries again.
            _post(url, source, reasons)
        context.update_cursor(json.dumps({"since": now - OVERLAP_SECONDS, "told": [run.run_id for run in final]}))
        return dg.SkipReason(f"Posted {counted(len(by_source), 'message')}.")

    return post_failures


def failed_steps(instance: dg.DagsterInstance, run: dg.DagsterRun) -> Iterator[tuple[str, str]]:
    """Each step that failed, with the reason. Where the run died instead, each that it left undone."""
    failures = events_of(instance, run, dg.DagsterEventType.STEP_FAILURE)
    for event in failures:
        told = event.step_failure_data.user_failure_data
        yield str(event.step_key), (told and told.description) or event.step_failure_data.error_display_string
    if not failures:
        done = {event.step_key for event in events_of(instance, run, dg.DagsterEventType.STEP_SUCCESS)}
        why = " ".join(event.message or "" for event in events_of(instance, run, dg.DagsterEventType.RUN_FAILURE))
        yield from ((step, why) for step in sorted(runs.steps_of(instance, run)) if step not in done)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        """urllib would follow with a GET, and the message would be lost without a word."""


def _post(url: str, source: str, reasons: dict[str, str]) -> None:
    setting, latest = environment.WEBHOOK.name, next(iter(reasons.values()))
    if not url.startswith(("http://", "https://")):
        raise dg.Failure(f"{setting} is not an http:// or https:// URL. Correct it.")
    text = terminal(f"{source}: {counted(len(reasons), 'run')} failed. The latest:\n{latest}"[:_MESSAGE_WIDTH])
    # Chat services read <...> as a link or a mention, and the reason may quote a crawled page.
    message = {"text": html.escape(text, quote=False), "source": source, "runs": list(reasons)}
    try:
        request = urllib.request.Request(url, json.dumps(message).encode(), {"Content-Type": "application/json"})
        urllib.request.build_opener(_NoRedirects).open(request, timeout=15).close()
    except (OSError, http.client.HTTPException, ValueError) as error:
        # A webhook's URL is its password, and errors other than the network's quote it.
        cause = error if isinstance(error, OSError) else type(error).__name__
        raise dg.Failure(f"The post to {setting} failed: {cause}. Check it.") from None
