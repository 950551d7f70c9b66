"""The sensor that gives notice of failed runs, checks that warn, waves, and stale or damaged sources."""

import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

import dagster as dg

from ijf_crawl import environment
from ijf_crawl.display import counted
from ijf_crawl.errors import IjfError, UsageError
from ijf_crawl.orchestration.notice_cursor import OF_A_RUN, Cursor
from ijf_crawl.orchestration.resources import data_root
from ijf_crawl.orchestration.run_notices import EndedRun, left_by_webhook_sensor, newly_ended
from ijf_crawl.outbox.ledger import Channel, Delivery, Message, Outbox, State
from ijf_crawl.outbox.notices import TOPIC, Notice, Queue
from ijf_crawl.store.root import Root
from ijf_crawl.warehouse.queries import health

if TYPE_CHECKING:
    from ijf_crawl.outbox.destinations import Destination, Webhook

# Dagster ends a tick after 60 seconds, and the last message may take 20.
_SENDING_SECONDS = 30
# Ticks look at overlapping times, as a run's row may be written a moment after its time.
_OVERLAP_SECONDS = 60
_ROOT = "data root"


class _Health(NamedTuple):
    notices: list[Notice]
    #: The source of each wave or refusal, and when its crawl last ended.
    crawls: list[tuple[str, float]]
    #: The sources that could not be read, with the reason.
    unread: dict[str, str]


class _Sending(NamedTuple):
    #: Names the destination, and is safe to show.
    place: str
    key: str
    messages: Iterator[Message]


def notice_sensor(names: Mapping[str, str], crawls: list[dg.AssetsDefinition]) -> dg.SensorDefinition:
    """`names` gives the source of each step."""
    notify_urls, webhook_url = environment.NOTIFY, environment.WEBHOOK
    is_daily = {
        names[spec.key.to_python_identifier()]: spec.freshness_policy is not None
        for asset in crawls
        for spec in asset.specs
    }
    is_on = notify_urls.text() or webhook_url.text()

    @dg.sensor(
        name="notify",
        description=f"Tells {notify_urls.name} of failed runs, checks that warn, waves, and stale or damaged sources. "
        f"Posts failed runs to {webhook_url.name}.",
        minimum_interval_seconds=60,
        default_status=dg.DefaultSensorStatus.RUNNING if is_on else dg.DefaultSensorStatus.STOPPED,
        required_resource_keys={"s3"},
    )
    def notify(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        if not (notify_urls.text() or webhook_url.text()):
            return dg.SkipReason(f"Neither {notify_urls.name} nor {webhook_url.name} is set.")
        now, until = time.time(), time.monotonic() + _SENDING_SECONDS
        cursor, (destinations, webhook, faults) = Cursor.read(context.cursor), _destinations()
        if not (destinations or webhook):
            raise dg.Failure(" ".join(faults) or f"{notify_urls.name} holds no URL. Correct or unset it.")
        before = str(cursor)
        outbox, sources = _read_root(context, is_daily if destinations else {})
        outbox.restore(cursor.outbox_copy)
        ended = newly_ended(context.instance, cursor, names)
        keys = [each.key for each in (*destinations.values(), webhook) if each]
        cursor.queues = {key: cursor.queues.get(key) or Queue() for key in keys}

        sendings = []
        for place, destination in destinations.items():
            queue = cursor.queues[destination.key]
            _withdraw_ended(outbox, destination.key, sources)
            for notice in [*_of_runs(ended, sources.crawls), *sources.notices]:
                if outbox.is_owed(TOPIC, destination.key, notice.key):
                    queue.add(notice)
            sendings.append(_Sending(place, destination.key, queue.messages(destination)))
        if webhook:
            queue = cursor.queues[webhook.key]
            left = left_by_webhook_sensor(context.instance, names) if cursor.is_new else None
            queue.add_failures([each for run in ended for each in run.failures] if left is None else left)
            sendings.append(_Sending(webhook_url.name, webhook.key, queue.posts(webhook)))
        for key, queue in cursor.queues.items():
            queue.keep_owed(outbox, key)  # A tick that was killed may have sent some.

        owed = _waiting(cursor)
        faults += _send(outbox, cursor, sendings, until)
        cursor.outbox_copy, cursor.is_new = _copy(outbox, keys), False
        # A tick that fails keeps no cursor, so it fails only when it has nothing new to remember.
        if faults and str(cursor) == before:
            raise dg.Failure(" ".join(faults))
        for fault in faults:
            context.log.error(fault)
        cursor.since = now - _OVERLAP_SECONDS
        context.update_cursor(str(cursor))
        summary = f"Sent {counted(owed - _waiting(cursor), 'notice')}; {_waiting(cursor)} waiting."
        return dg.SkipReason(" ".join([summary, *faults]))

    return notify


def _destinations() -> tuple[dict[str, "Destination"], "Webhook | None", list[str]]:
    """Those that can be used, by a name that is safe to show, and what is wrong with the others."""
    # Each run loads this module, and Apprise is slow to load.
    from ijf_crawl.outbox.destinations import Destination, Webhook, urls_in

    destinations, webhook, faults = {}, None, []
    for number, url in enumerate(urls_in(environment.NOTIFY.text()), 1):
        place = f"URL {number} of {environment.NOTIFY.name}"
        try:
            destinations[place] = Destination(url)
        except UsageError as error:
            faults.append(f"{place}: {error}")
    if url := environment.WEBHOOK.text():
        try:
            webhook = Webhook(url)
        except UsageError as error:
            faults.append(f"{environment.WEBHOOK.name}: {error}")
    return destinations, webhook, faults


def _read_root(context: dg.SensorEvaluationContext, is_daily: dict[str, bool]) -> tuple[Outbox, _Health]:
    """Notices are sent even if it cannot be read."""

    def warn(fault: str) -> None:
        context.log.warning(f"Until the outbox can be used, only this Dagster instance knows what was sent: {fault}")

    try:
        root = data_root(context)
    except (IjfError, OSError) as error:
        warn(str(error))
        outbox, sources = Outbox(None, Channel.NOTICES), _Health([], [], dict.fromkeys(is_daily, str(error)))
    else:
        outbox, sources = Outbox(root, Channel.NOTICES, warn), _health(root, is_daily)
    sources.notices.extend(Notice(_ROOT, "cannot be read", why, _ROOT) for why in list(sources.unread.values())[:1])
    return outbox, sources


def _health(root: Root, is_daily: dict[str, bool]) -> _Health:
    found = _Health([], [], {})
    for source, daily in is_daily.items():
        db, s = source.split("/")
        try:
            issues = health.of_source(root, db, s, daily)
        except (IjfError, OSError) as error:
            found.unread[source] = f"{source}: {error}"
            continue
        for issue in issues:
            key = f"{source} {issue.kind.name} {issue.key}"
            found.notices.append(Notice(source, issue.kind.value, issue.text, key))
            found.crawls.extend([(source, issue.at)] if issue.at else [])
    return found


def _of_runs(ended: list[EndedRun], crawls: list[tuple[str, float]]) -> Iterator[Notice]:
    for run in ended:
        # A run that met a wave or a refusal is told as that, once however often it is tried.
        told = {source for source, at in crawls if run.started_at <= at <= run.ended_at}
        for failure in run.failures:
            if failure.source not in told:
                yield failure._replace(text=f"Run {failure.run_id} failed.\n{failure.text}")
        yield from run.warnings


def _delivered_issues(outbox: Outbox, destination: str) -> list[str]:
    states = outbox.states(TOPIC, destination)
    return sorted(key for key, state in states.items() if state is State.DELIVERED and not key.startswith(OF_A_RUN))


def _withdraw_ended(outbox: Outbox, destination: str, sources: _Health) -> None:
    """A health issue that is over is owed again if it returns."""
    lasting = {notice.key for notice in sources.notices}
    judged = (key for key in _delivered_issues(outbox, destination) if key.partition(" ")[0] not in sources.unread)
    outbox.record([Delivery(TOPIC, destination, key, State.WITHDRAWN) for key in judged if key not in lasting])


def _copy(outbox: Outbox, destinations: list[str]) -> list[Delivery]:
    issues = (
        Delivery(TOPIC, each, key, State.DELIVERED) for each in destinations for key in _delivered_issues(outbox, each)
    )
    return sorted({(each.destination, each.item): each for each in [*outbox.unstored, *issues]}.values())


def _send(outbox: Outbox, cursor: Cursor, sendings: list[_Sending], until: float) -> list[str]:
    """To all at once, so that one that hangs does not use up the others' time. Gives what went wrong."""

    def send(to: _Sending) -> str | None:
        failure = cursor.queues[to.key].send(outbox, to.key, to.messages, until)
        return failure and f"{to.place}: {failure} It is tried again at the next tick."

    with ThreadPoolExecutor(len(sendings)) as threads:
        return [fault for fault in threads.map(send, sendings) if fault]


def _waiting(cursor: Cursor) -> int:
    return sum(len(queue.waiting) for queue in cursor.queues.values())
