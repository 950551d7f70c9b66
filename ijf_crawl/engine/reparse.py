"""Applies today's crawler to the responses that a crawl stored, with no network."""

import json
from datetime import date
from typing import Any

from ijf_crawl.engine.model import Status
from ijf_crawl.engine.plan import Plan
from ijf_crawl.engine.progress import Progress
from ijf_crawl.engine.publishing.outcome import Outcome
from ijf_crawl.engine.recording.responses import ReplaySource
from ijf_crawl.engine.recording.workspace import temporary
from ijf_crawl.engine.run import Run
from ijf_crawl.engine.verdict.completeness import Origin
from ijf_crawl.history.current import current_crawls
from ijf_crawl.history.past import Past
from ijf_crawl.loading.loader import Crawler
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.parquet import Row
from ijf_crawl.store.schemas import folder

# Choices made for the original run, without which its requests or its verdict would differ.
_CARRIED = ("render_js", "max_gone_share", "max_failed_share", "ignore_robots")


def crawls_to_reparse(archive: Archive, first: date | None, last: date | None) -> list[Row]:
    """For each archived crawl of these days, its current parse."""
    latest = {row["archive_id"]: row for row in current_crawls(archive.crawls())}
    return [
        row
        for row in latest.values()
        if row["requests"] and row["to_date"] >= (first or date.min) and row["from_date"] <= (last or date.max)
    ]


async def reparse(
    crawler: Crawler,
    overrides: dict[str, Any],
    archive: Archive,
    old: Row,
    progress: Progress,
    past: Past | None = None,
) -> Outcome:
    original = json.loads(old["settings"])
    settings = crawler.settings.overridden({name: original[name] for name in _CARRIED}).overridden(overrides)
    name = f"{folder('checkpoints', archive.db, archive.s)}/reparse_{old['archive_id']}"
    with temporary(archive, name, Plan.of(old)) as workspace:
        workspace.checkpoint.restore(map(archive.require_intact, archive.fetches(old["archive_id"])))
        workspace.checkpoint.held_passes.update(old["held_passes"])
        workspace.checkpoint.outdated_from.update(old["outdated_from"])
        origin = _origin(old)
        replay = ReplaySource(workspace, settings, progress, was_complete=origin is Origin.SOUND_RECORDING)
        return await Run(crawler, settings, workspace, replay, origin, original=old, past=past).finish()


def _origin(crawl: Row) -> Origin:
    if crawl["status"] == Status.COMPLETE:
        return Origin.SOUND_RECORDING
    is_unexplained = crawl["status"] == Status.INCOMPLETE and not (crawl["errors"] or crawl["is_wave"])
    return Origin.DOUBTFUL_RECORDING if is_unexplained else Origin.UNFINISHED_RECORDING
