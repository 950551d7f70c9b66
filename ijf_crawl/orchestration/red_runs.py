"""What a red run says: which days, which URL, which stored response, and what to click."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import dagster as dg

from ijf_crawl.day_ranges import ranges
from ijf_crawl.display import counted, one_line, terminal
from ijf_crawl.engine.publishing.outcome import Outcome, Remedy
from ijf_crawl.orchestration import day_facts
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.fetch import Role
from ijf_crawl.store.parquet import Row

_MOST_TOLD = 5
_AGAIN = "open the asset's Partitions tab, select {days} and click Materialize"
_LAUNCHPAD = "shift-click Materialize for {days} and set"
_ADVICE = {
    Remedy.REVIEW_WAVE: (
        "No event was recorded. `pipe DB S wave` lists what it lacks. An outage looks the same, so check the site. "
        f"If the records were taken down, {_LAUNCHPAD} accept_removals: true."
    ),
    Remedy.GO_ON: f"To go on from there, {_AGAIN}.",
    Remedy.CHECK_FILE: (
        f"Look at the file that the site sent. Once it is right, or the crawler follows its new layout, {_AGAIN}."
    ),
    Remedy.FIX_CRAWLER: f"Fix the crawler, then {_AGAIN}. Stored pages are not fetched again.",
    Remedy.TRY_AGAIN: f"Once the site or the crawler is fixed, {_AGAIN}. It fetches only what it lacks.",
}


def failure(
    archive: Archive, bad: Sequence[Outcome], red: Sequence[date], green: int, split_account: str | None
) -> dg.Failure:
    days = _listed(red)
    lines = [f"{archive.db}/{archive.s}: {days} did not end complete; {counted(green, 'other day')} did."] * bool(green)
    lines += [split_account] if split_account else []
    examples = [_example(archive, outcome) for outcome in bad[:_MOST_TOLD]]
    for outcome, example in zip(bad, examples, strict=False):
        lines.append(outcome.unquoted().account())
        if example and "role" in example:
            lines.append(f"  The listing begins at {one_line(example['url'], 600)}")
            lines.append(f"      What the site sent: pipe show {example['fetch_id']}")
    if len(bad) > _MOST_TOLD:
        lines.append(f"{counted(len(bad) - _MOST_TOLD, 'more crawl')} did not end complete: see `pipe report`.")
    advice = next((outcome.advice for outcome in bad if outcome.advice), None)
    lines += [advice] if advice else []
    for remedy in dict.fromkeys(outcome.remedy for outcome in bad if not outcome.advice):
        # Removals are to be accepted for the days of the wave alone.
        its_days = _listed([day for day in red if _remedy_for(day, bad) is remedy]) or days
        lines.append(_ADVICE[remedy].format(days=its_days) if remedy in _ADVICE else remedy.value)
    facts: dict[str, Any] = {"failed_days": days}
    if advice:
        facts["advice"] = dg.MetadataValue.text(terminal(advice))
    if example := examples[0]:
        # As text, since the UI would make a link of a URL that a crawled page chose.
        facts |= {name: dg.MetadataValue.text(one_line(example[name], 600)) for name in ("url", "fetch_id")}
    return dg.Failure(terminal("\n".join(lines)), facts | day_facts.of_crawl(archive, bad[0].row))


def _listed(days: Sequence[date]) -> str:
    return ", ".join(str(first) if first == last else f"{first} to {last}" for first, last in ranges(days))


def _remedy_for(day: date, bad: Sequence[Outcome]) -> Remedy:
    """That of the narrowest crawl of the day."""
    crawls = [outcome for outcome in bad if outcome.from_date <= day <= outcome.to_date] or bad
    return min(crawls, key=lambda outcome: outcome.to_date - outcome.from_date).remedy


def _example(archive: Archive, outcome: Outcome) -> Row | None:
    """The response to look at first: one that failed, or else the first listing of the last pass."""
    for problem in outcome.problems:
        if problem["is_error"] and problem["fetch_id"]:
            return dict(problem)
    if not outcome.requests:
        return None
    fetches = archive.rows("fetches", outcome.archive_id, ["fetch_id", "url", "role", "walk"])
    listings = (fetch for fetch in fetches if fetch["role"] == Role.LISTING.value)
    return max(listings, key=lambda fetch: fetch["walk"], default=None)
