"""Finds the crawl that is held as a wave."""

from ijf_crawl.errors import UsageError
from ijf_crawl.history.current import current_crawls
from ijf_crawl.history.days import is_snapshot
from ijf_crawl.history.moments import last_moment
from ijf_crawl.history.tables import share_a_table
from ijf_crawl.store.parquet import Row


def held_crawl(crawls: list[Row], crawl_id: str | None = None) -> Row | None:
    """The one named, or else the last to have run of those that are not undone."""
    current = current_crawls(crawls)
    waves = [crawl for crawl in current if crawl["is_wave"]]
    if crawl_id is None:
        return next((wave for wave in reversed(waves) if not _is_undone(wave, current)), None)
    for wave in waves:
        if wave["crawl_id"] == crawl_id:
            return wave
    raise UsageError(f"No crawl {crawl_id} of this source is held as a wave. Leave out --crawl for the latest.")


def _is_undone(wave: Row, crawls: list[Row]) -> bool:
    """Any later crawl of its days settles a crawl. An edition is history of its own, which only the next one undoes."""
    later = [
        crawl
        for crawl in sorted(crawls, key=last_moment)
        if last_moment(crawl) > last_moment(wave)
        and (crawl["proves_absence"] or crawl["is_wave"])
        and share_a_table(crawl, wave)
        and (is_snapshot(wave) or crawl["from_date"] <= wave["from_date"] <= wave["to_date"] <= crawl["to_date"])
    ]
    if wave["as_of"]:
        later = [crawl for crawl in later[:1] if crawl["finished_at"] > wave["finished_at"]]
    return any(crawl["proves_absence"] for crawl in later)
