"""What a crawl asks of its site: a mode and a range, checked and then pinned."""

import base64
import hashlib
import json
import os
import re
from collections import namedtuple
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

import pyarrow as pa

from ijf_crawl.errors import UsageError
from ijf_crawl.loading.loader import Crawler
from ijf_crawl.protocol.scheduler import Calendar, Indexer, Querier, Runtime, Scheduler
from ijf_crawl.protocol.secrets import stored_request
from ijf_crawl.protocol.types import DMIN

Mode = Literal["date", "hist", "idx", "import"]

_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)|(\d{4})()(\d\d)(\d\d)")
_WITH_TIME = re.compile(r"(\S+?)(?:T|\s+)(\d\d?)(:\d\d.*)", re.IGNORECASE)
#: These are pinned only where they are set, so that other crawls are stored as they always were.
_OF_SOME_IMPORTS = ("files", "url", "read_as")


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


def when(value: date | str, zone: ZoneInfo) -> date:
    """A day, or a moment if it has a time of day. One that names no offset is in `zone`."""
    if isinstance(value, str) and (match := _WITH_TIME.fullmatch(value.strip())):
        try:
            value = datetime.combine(day(match[1]), time.fromisoformat(match[2].zfill(2) + match[3].replace(" ", "")))
        except ValueError as error:
            raise UsageError(f"{value!r} has no valid time of day. Write it as in 2024-01-31T21:30.") from error
    if isinstance(value, datetime):
        return value.astimezone(zone) if value.tzinfo else value.replace(tzinfo=zone)
    return day(value)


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
    #: Name and digest of an imported file, or of the files of one edition together.
    file: str | None = None
    #: Tells apart crawls that one mode and range would confuse, such as two start pages of a site.
    variant: str | None = None
    #: The rows of STATEMENT, as a base64 Arrow stream.
    rows: str | None = None
    #: When an imported file was published: a day, or a moment in the source's zone with its offset.
    as_of: str | None = None
    #: The names of an edition's files, if it has several.
    files: list[str] | None = None
    #: Where a person says that the imported files came from. It is cited, and never fetched.
    url: str | None = None
    #: For each imported file that is read, by its name: its `label`, `query` and `stream`, as an `Edge` has them.
    read_as: dict[str, dict[str, Any]] | None = None

    def __str__(self) -> str:
        if self.mode == "date":
            return self.start[:10] if self.from_date == self.to_date else f"{self.from_date} to {self.to_date}"
        bounds = f" {self.first}:{self.last or ''}" if self.first else ""
        as_of = f" as of {self.as_of}" if self.as_of else ""
        return f"import of {self.file_name}{as_of}" if self.file else self.mode.upper() + bounds

    @property
    def as_of_day(self) -> date | None:
        return date.fromisoformat(self.as_of[:10]) if self.as_of else None

    @property
    def published(self) -> date | None:
        return datetime.fromisoformat(self.as_of) if self.as_of and "T" in self.as_of else self.as_of_day

    @property
    def file_names(self) -> list[str]:
        return self.files or [self.file_name]

    @property
    def files_left_out(self) -> list[str]:
        """They came with an edition, and are none of its source's tables."""
        return [name for name in self.file_names if self.read_as and name not in self.read_as]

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
            return "_".join(filter(None, ["import", self.file.rpartition("#")[2], self.as_of])).replace(":", "")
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

    @classmethod
    def of(cls, crawl: Mapping[str, Any]) -> "Plan":
        """As a row of `crawls` has it pinned."""
        return cls(**json.loads(crawl["pinned"]))

    def pinned(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value or name not in _OF_SOME_IMPORTS}

    def scheduler(self, crawler: Crawler) -> Scheduler:
        scheduler = crawler.scheduler.__new__(crawler.scheduler)
        scheduler.runtime = Runtime.HIST if self.mode == "import" else Runtime(self.mode)
        scheduler.calendar = Calendar(datetime.fromisoformat(self.start), datetime.fromisoformat(self.end))
        scheduler.indexer = Indexer((self.first or 1) - 1, crawler.page_size)
        scheduler.querier = Querier(_unpacked(self.rows) if self.rows else [])
        scheduler.unpublished_days = set()
        scheduler.imported_files = tuple(self.read_as or ())
        crawler.scheduler.__init__(scheduler)
        return scheduler


def plan(
    crawler: Crawler,
    from_date: date | str | None = None,
    to_date: date | str | None = None,
    hist: bool = False,
    first: int | None = None,
    last: int | None = None,
    files: Sequence[Path] = (),
    as_of: date | str | None = None,
    url: str | None = None,
) -> Plan:
    start, end = days(from_date, to_date)
    asked = {"dates (-f, -t)": start or end, "HIST (-H)": hist, "an index range (-i)": last, "a file": files}
    if len(modes := [name for name, value in asked.items() if value]) > 1:
        raise UsageError(f"{' and '.join(modes)} are different modes. Choose one.")
    if first is not None and not (hist or last is not None):
        raise UsageError("A first index (-c) goes on with a HIST crawl. Add -H, or use -i FIRST:LAST.")
    if (first is not None and first < 1) or (last is not None and last < (first or 1)):
        raise UsageError(f"The indexes {first}:{last or ''} are not a range. They count up from 1.")
    now = local_now(crawler)
    today = now.date()
    settled = crawler.settings.settled_by(today)
    if as_of is not None and not files:
        raise UsageError("as_of says when an imported file was published. Name the file, or leave as_of out.")
    if url is not None and not files:
        raise UsageError("url says where an imported file came from. Name the file, or leave url out.")
    if hist or last or files:
        calendar = datetime.combine(crawler.earliest or DMIN, time.min).isoformat(), now.isoformat(), str(settled)
        if not files:
            return Plan("hist" if hist else "idx", *calendar, (first or 1) if last else first, last)
        check_url(url)
        names = _names(files)
        return Plan(
            "import",
            *calendar,
            file=_identity(names, files),
            as_of=None if as_of is None else _published(crawler, as_of).isoformat(),
            files=names if len(names) > 1 else None,
            url=url and stored_request(url),
        )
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


def check_url(url: str | None) -> None:
    if url is not None and not re.fullmatch(r"https?://[^\s/?#@]+([/?#]\S*)?", url):
        raise UsageError("--url must be a web address with no password, such as https://example.org/data.csv.")


def digest(file: Path) -> str:
    try:
        with file.open("rb") as opened:
            return hashlib.file_digest(opened, "sha256").hexdigest()
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {error.strerror}. Check the path.") from error


def _published(crawler: Crawler, as_of: date | str) -> date:
    published, now = when(as_of, ZoneInfo(crawler.settings.zone_name)), datetime.now(UTC)
    if published > (now if isinstance(published, datetime) else max(local_now(crawler).date(), now.date())):
        raise UsageError(f"The file cannot be as of {published}, which has not come yet. Check the date.")
    return published


def _names(files: Sequence[Path]) -> list[str]:
    """Each has as much of its path as tells it from the others."""
    paths = [Path(os.path.abspath(file)) for file in files]
    if len({path.name for path in paths}) == len(paths):
        return [path.name for path in paths]
    shared = os.path.commonpath([path.parent for path in paths])
    return [path.relative_to(shared).as_posix() for path in paths]


def _identity(names: list[str], files: Sequence[Path]) -> str:
    digests = [digest(file) for file in files]
    whole = digests[0] if len(files) == 1 else hashlib.sha256(json.dumps([names, digests]).encode()).hexdigest()
    return f"{', '.join(names)}#{whole[:16]}"
