"""Asks for the date of an undated file that looks older than what is stored, as it would run edits backwards."""

from collections.abc import Sequence
from pathlib import Path

from ijf_crawl.display import counted
from ijf_crawl.engine.plan import Plan, digest
from ijf_crawl.errors import UsageError
from ijf_crawl.history import tables
from ijf_crawl.history.moments import last_moment
from ijf_crawl.history.past import NewerRecords
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.parquet import DamagedFile, Row

_ASK = "Nothing was imported. Say when it was published with --as-of, which may be today."


def refuse_earlier_bytes(archive: Archive, plan: Plan, files: Sequence[Path]) -> None:
    files = [file for name, file in zip(plan.file_names, files, strict=True) if name not in plan.files_left_out]
    own = [row for row in archive.crawls() if row["status"] == "complete" and row["archive_id"] == row["crawl_id"]]
    if len(own) < 2:
        return
    newest_first, digests = sorted(own, key=last_moment, reverse=True), {digest(file) for file in files}
    if not (same := next((crawl for crawl in newest_first if digests <= _addresses(archive, crawl).keys()), None)):
        return
    urls = {url for sha256, url in _addresses(archive, same).items() if sha256 in digests}
    its_tables = [table for table in same["tables"] or () if urls.intersection(table["files"])] or None
    if any(tables.overlap(tables.limits(later), its_tables) for later in newest_first[: newest_first.index(same)]):
        names, day = ", ".join(file.name for file in files), same["as_of"] or f"{last_moment(same):%F}"
        raise UsageError(f"{names} has the same bytes as the edition of {day}, and a later one is stored. {_ASK}")


def with_earlier_dates(plan: Plan, newer: NewerRecords) -> UsageError:
    return UsageError(
        f"{plan.file_name} looks like an older edition: its newest record is of {newer.newest_in_file}, and it lacks "
        f"{counted(newer.records, 'stored record')} dated after that, up to {newer.newest_known}. {_ASK}"
    )


def _addresses(archive: Archive, crawl: Row) -> dict[str, str]:
    """By the SHA-256 of each body."""
    try:
        return {
            row["sha256"]: row["final_url"]
            for row in archive.rows("fetches", crawl["crawl_id"], ["sha256", "final_url"])
        }
    except (DamagedFile, FileNotFoundError):
        return {}  # Damage is `pipe verify`'s to report, and must not stop an import.
