"""What a crawl asks of its site: a mode and a range, checked and then pinned."""

import base64
import hashlib
import re
from collections import namedtuple
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

import pyarrow as pa

from ijf_crawl.errors import UsageError
from ijf_crawl.loading.loader import Crawler
from ijf_crawl.protocol.scheduler import Calendar, Indexer, Querier, Runtime, Scheduler
from ijf_crawl.protocol.types import DMIN

Mode = Literal["date", "hist", "idx", "import"]

_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)|(\d{4})()(\d\d)(\d\d)")


def day(value: date | str) -> date:
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    if not (match := _YEAR_FIRST.fullmatch(value.strip())):
        is_ambiguous = re.fullmatch(r"\d\d?[-/.]\d\d?[-/.]\d{2,4}", value.strip())
        cause = "could be day first or month first" if is_ambiguous else "is not a date"
        raise UsageError(f"{value!r} {cause}. Write the year first, as in 2024-01-31.")
    try:
        return date(*(int(part) for part in match.groups() if part and part.isdecimal()))
    except ValueError as error:
        raise UsageError(f"{value!r} is not a date: {error}. Write year, month, day.") from error


def days(from_date: date | str | None, to_date: date | str | None) -> tuple[date | None, date | None]:
    first, last = (None if value is None else day(value) for value in (from_date, to_date))
    if first and last and first > last:
        raise UsageError(f"The range is reversed: {first} is after {last}. Put the earlier day first.")
    return first, last


def local_now(crawler: Crawler) -> datetime:
    return datetime.now(ZoneInfo(crawler.settings.zone_name)).replace(tzinfo=None)


@dataclass(frozen=True)
class Plan:
    mode: Mode
    #: The calendar, as ISO text in the source's wall-clock time.
    start: str
    end: str
    #: The last day that was over, and published, when the crawl began.
    settled: str
    first: int | None = None
    last: int | None = None
    #: Name and digest of an imported file.
    file: str | None = None
    #: Tells apart crawls that one mode and range would confuse, such as two start pages of a site.
    variant: str | None = None
    #: The rows of STATEMENT, as a base64 Arrow stream.
    rows: str | None = None
    #: The day on which an imported file was published.
    as_of: str | None = None

    def __str__(self) -> str:
        if self.mode == "date":
            return self.start[:10] if self.from_date == self.to_date else f"{self.from_date} to {self.to_date}"
        bounds = f" {self.first}:{self.last or ''}" if self.first else ""
        as_of = f" as of {self.as_of}" if self.as_of else ""
        return f"import of {self.file_name}{as_of}" if self.file else self.mode.upper() + bounds

    @property
    def as_of_day(self) -> date | None:
        return date.fromisoformat(self.as_of) if self.as_of else None

    @property
    def file_name(self) -> str:
        return str(self.file).rpartition("#")[0]

    @property
    def from_date(self) -> date:
        return date.fromisoformat(self.start[:10])

    @property
    def to_date(self) -> date:
        return date.fromisoformat(self.end[:10])

    @property
    def key(self) -> str:
        """Names the checkpoint: the same command finds it again, on any day."""
        if self.file:
            return "_".join(filter(None, ["import", self.file.rpartition("#")[2], self.as_of]))
        bounds = (self.from_date, self.to_date) if self.mode == "date" else (self.first, self.last)
        return "_".join([self.mode, *(str(bound) for bound in (*bounds, self.variant) if bound)])

    @property
    def is_whole_window(self) -> bool:
        return self.mode in ("date", "hist") and not self.first

    @property
    def covered_through(self) -> date | None:
        """The last whole, finished day that a complete crawl of this plan covers."""
        last = min(self.to_date, date.fromisoformat(self.settled))
        return last if self.is_whole_window and last >= self.from_date else None

    def pinned(self) -> dict[str, Any]:
        return asdict(self)

    def scheduler(self, crawler: Crawler) -> Scheduler:
        scheduler = crawler.scheduler.__new__(crawler.scheduler)
        scheduler.runtime = Runtime.HIST if self.mode == "import" else Runtime(self.mode)
        scheduler.calendar = Calendar(datetime.fromisoformat(self.start), datetime.fromisoformat(self.end))
        scheduler.indexer = Indexer((self.first or 1) - 1, crawler.page_size)
        scheduler.querier = Querier(_unpacked(self.rows) if self.rows else [])
        scheduler.unpublished_days = set()
        crawler.scheduler.__init__(scheduler)
        return scheduler


def plan(
    crawler: Crawler,
    from_date: date | str | None = None,
    to_date: date | str | None = None,
    hist: bool = False,
    first: int | None = None,
    last: int | None = None,
    file: Path | None = None,
    as_of: date | str | None = None,
) -> Plan:
    start, end = days(from_date, to_date)
    asked = {"dates (-f, -t)": start or end, "HIST (-H)": hist, "an index range (-i)": last, "a file": file}
    if len(modes := [name for name, value in asked.items() if value]) > 1:
        raise UsageError(f"{' and '.join(modes)} are different modes. Choose one.")
    if first is not None and not (hist or last is not None):
        raise UsageError("A first index (-c) goes on with a HIST crawl. Add -H, or use -i FIRST:LAST.")
    if (first is not None and first < 1) or (last is not None and last < (first or 1)):
        raise UsageError(f"The indexes {first}:{last or ''} are not a range. They count up from 1.")
    now = local_now(crawler)
    today = now.date()
    settled = crawler.settings.settled_by(today)
    published = None if as_of is None else day(as_of)
    if published and not file:
        raise UsageError("as_of says when an imported file was published. Name the file, or leave as_of out.")
    if published and published > max(today, datetime.now(UTC).date()):
        raise UsageError(f"The file cannot be as of {published}, which has not come yet. Check the date.")
    if hist or last or file:
        earliest = datetime.combine(crawler.earliest or DMIN, time.min)
        mode: Mode = "import" if file else "hist" if hist else "idx"
        first = (first or 1) if last else first
        name = _identity(crawler, file) if file else None
        calendar = earliest.isoformat(), now.isoformat(), str(settled)
        return Plan(mode, *calendar, first, last, name, as_of=published.isoformat() if published else None)
    start = start or min(end or today, today - timedelta(1))
    if start > today:
        raise UsageError(f"{start} has not come yet: it is {today} for {crawler.source}. Check the date.")
    window = datetime.combine(start, time.min), datetime.combine(end or today, time.max)
    return Plan("date", window[0].isoformat(), window[1].isoformat(), str(settled))


def packed(table: pa.Table) -> str:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table)
    return base64.b64encode(sink.getvalue()).decode()


def _unpacked(rows: str) -> list[Any]:
    table = pa.ipc.open_stream(base64.b64decode(rows)).read_all()
    row: Any = namedtuple("row", table.column_names, rename=True)  # type: ignore[misc]
    return [row(*values) for values in zip(*(column.to_pylist() for column in table.columns), strict=True)]


def _identity(crawler: Crawler, file: Path) -> str:
    if not crawler.settings.import_label:
        raise UsageError(f"{crawler.source} reads no files. Give it Settings(import_label=...), or crawl it.")
    try:
        with file.open("rb") as opened:
            return f"{file.name}#{hashlib.file_digest(opened, 'sha256').hexdigest()[:16]}"
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {error.strerror}. Check the path.") from error
