"""Holds a run's pages against the stored history, and publishes its files."""

import dataclasses
import logging
import time
from datetime import timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from ijf_crawl.changes.sightings import EITHER_CODE
from ijf_crawl.engine import access
from ijf_crawl.engine.imported_files import tables_of
from ijf_crawl.engine.model import Loss, Status
from ijf_crawl.engine.parsing.pages import Pages
from ijf_crawl.engine.problems import Notice, Problem, grouped
from ijf_crawl.engine.publishing.outcome import Outcome
from ijf_crawl.engine.recording.workspace import Workspace
from ijf_crawl.engine.verdict.completeness import Comparison, Origin, Verdict, is_sudden
from ijf_crawl.engine.verdict.facts import PassFacts
from ijf_crawl.errors import IjfError
from ijf_crawl.fetch.response import Fault
from ijf_crawl.history import headings, tables
from ijf_crawl.history.corrections import COLUMNS, Corrections, corrections
from ijf_crawl.history.current import current_crawls
from ijf_crawl.history.moments import place_in_history
from ijf_crawl.history.passes import EarlierPass, write_earlier_pages
from ijf_crawl.history.past import Listing, NewerRecords, Past, SharedPages
from ijf_crawl.loading.hooks import CrawlerFault
from ijf_crawl.loading.loader import Crawler
from ijf_crawl.protocol import Settings
from ijf_crawl.protocol.secrets import redacted
from ijf_crawl.store.parquet import ParquetFile, Row, read_rows
from ijf_crawl.store.schemas import CRAWLS, FORMAT_VERSION, microseconds, utc
from ijf_crawl.text.content import to_json

log = logging.getLogger(__name__)


class Publication:
    def __init__(
        self, crawler: Crawler, settings: Settings, workspace: Workspace, origin: Origin, original: Row | None
    ) -> None:
        self._crawler, self._settings, self._workspace, self._origin = crawler, settings, workspace, origin
        self._original: dict[str, Any] = original or {}
        self._archive_id = self._original.get("archive_id", workspace.crawl_id)
        self._began = time.monotonic()
        self._parser, self._parser_code = crawler.source.fingerprint(), crawler.source.code_fingerprint()
        self._started_at = utc(workspace.checkpoint.header["started_at"])
        self._shift = timedelta(seconds=self._original.get("time_shift", 0))
        self._corrections: Corrections | None = None
        self._shared: SharedPages | None = None
        self._reach: tables.Reach | None = None
        self._warnings: list[Problem] = []
        #: Set if an undated file looks like an older edition.
        self.newer_records: NewerRecords | None = None

    def gather(self, facts: PassFacts, pages: Pages, earlier: list[EarlierPass]) -> None:
        """Finishes the files, given the last pass and those before it."""
        self._facts, self._pages = facts, pages
        self._find_reach()
        self._compare_headings()
        for each in reversed(earlier):
            pages.keep_dropped_records(each)
        self._pages_file = pages.file.finish()
        self._earlier_file = write_earlier_pages(earlier, self._pages_file, self._workspace.scratch / "earlier_pages")
        if self._origin is Origin.EXPIRED_CHECKPOINT:
            # As whole versions they would go in before those of later crawls, and replace edits already reported.
            runs = self._workspace.archive.crawls(only=self._workspace.crawl_id)
            published_at = runs[0]["finished_at"] if runs else self._started_at
            pages.partial |= self._workspace.reuse.late_records(self._pages_file, fetched_after=published_at)
        held = self._workspace.checkpoint.held_passes
        has_earlier_records = any(each.has_records and each.number not in held for each in earlier)
        began_at = self._original.get("earlier_seen_at") or self._original.get("started_at", self._started_at)
        self._earlier_seen_at = began_at if has_earlier_records else None
        fallback = self._original.get("listed_at", self._started_at)
        # It is rounded as a stored response's time is, or a re-parse could move its events by a microsecond.
        self._listed_at = utc(microseconds(facts.listed_at) / 1e6) if facts.listed_at else fallback

    def _find_reach(self) -> None:
        workspace = self._workspace
        files = {label: list(by_query.values()) for label, by_query in self._facts.files.items()}
        if self._settings.snapshot and workspace.plan.file:
            others = [
                row for row in current_crawls(workspace.archive.crawls()) if row["archive_id"] != self._archive_id
            ]
            self._reach = tables.of_import(
                files,
                others,
                self._settings.extract_labels,
                lambda: len(tables_of(self._crawler)) <= 1,
                self._settings.split_into,
            )
        elif self._settings.snapshot:
            self._reach = tables.of_crawl(files)
        if left_out := workspace.plan.files_left_out:
            message = f"{', '.join(left_out)}: the columns are those of none of this source's tables."
            self._warnings.append(Problem(Notice.OTHER_FILE, message, is_error=False))

    def _compare_headings(self) -> None:
        self._headings = headings.stored(self._facts.headings)
        others = current_crawls(self._workspace.archive.crawls()) if self._headings else []
        earlier = [row for row in others if row["archive_id"] != self._archive_id]
        if self._original:
            earlier = [row for row in earlier if row["started_at"] < self._original["started_at"]]
        changes = headings.changes(self._headings, sorted(earlier, key=lambda row: row["started_at"]))
        self._warnings += (Problem(Notice.COLUMNS, change, is_error=False) for change in changes)

    def compare(self, verdict: Verdict, past: Past | None) -> Comparison:
        """Finds the crawl's place in the history and, if it is complete, the records that it no longer has."""
        losses = []
        if self._original and verdict.status is Status.COMPLETE:
            old_pages = self._workspace.archive.pages(self._original, COLUMNS)
            held_passes = self._original["held_passes"]
            self._corrections = corrections(old_pages, read_rows(self._pages_file, COLUMNS), held_passes)
        try:
            if past and not self._original:
                self._find_place(past)
            is_newly_proof = verdict.proves_absence and not self._original.get("proves_absence")
            if past and (is_newly_proof if self._original else verdict.lists_everything):
                losses = past.losses(self._listing(verdict))
            if past and verdict.proves_absence and self._is_undated_edition():
                self.newer_records = past.newer_records(self._listing(verdict))
            if past and self._settings.stores_once and not self._settings.whole_site:
                self._shared = past.shared(self._pages_file, self._pages.pass_number)
        except IjfError as error:
            log.warning("The crawl is stored without being compared with earlier ones. %s", error)
            return Comparison(is_history_unreadable=True)
        finally:
            if past:
                past.close()
        return Comparison(tuple(losses), self._corrections and self._corrections.losses)

    def publish(self, verdict: Verdict) -> Outcome:
        """The `crawls` row comes last, as it makes the new passes count. No file drops a page that no other has yet."""
        workspace, archive = self._workspace, self._workspace.archive
        problems = [*self._facts.problems(), *verdict.warnings, *self._pages.warnings, *self._warnings]
        row = self._row(verdict, problems)
        files: dict[str, Path | None] = {
            "fetches": workspace.withheld.without_own_pages(workspace.fetches.finish()) if workspace.fetches else None,
            "earlier_pages": self._earlier_file,
            "pages": self._shared.pages_file if self._shared else self._pages_file,
            "page_references": self._shared.references_file if self._shared else None,
        }
        for earlier in archive.crawls(only=workspace.crawl_id):
            if earlier["parser_code"] != self._parser_code:
                # After a kill in between, either code may have read the pages. A difference must not count as an edit.
                either = f"{earlier['parser_code']}{EITHER_CODE}{self._parser_code}"
                self._publish_row(earlier | {"parser_code": either})
        for table, file in files.items():
            if file:
                archive.root.publish(file, archive.path(table, workspace.crawl_id))
        self._publish_row(row)
        raised = [problem.kind for problem in problems if isinstance(problem.kind, CrawlerFault) and problem.is_error]
        has_wrong_file = bool(raised) and all(fault.is_about_file for fault in raised)
        has_parser_errors = any(fault.label for fault in raised)
        return Outcome(archive.db, archive.s, str(workspace.plan), row, has_parser_errors, has_wrong_file)

    def _publish_row(self, row: Row) -> None:
        archive, file = self._workspace.archive, ParquetFile(self._workspace.scratch / "crawls", CRAWLS)
        file.add(row)
        archive.root.publish(file.finish(), archive.path("crawls", self._workspace.crawl_id))

    def _is_undated_edition(self) -> bool:
        plan = self._workspace.plan
        return bool(plan.file) and not (plan.as_of or self._original or self._settings.accept_removals)

    def _find_place(self, past: Past) -> None:
        workspace, as_of = self._workspace, self._workspace.plan.published
        started_at, zone = self._listed_at if as_of else self._started_at, ZoneInfo(self._settings.zone_name)
        place = place_in_history(past, started_at, utc(time.time()), as_of, zone)
        # What an earlier run of this crawl published keeps its place.
        earlier_runs = [] if as_of else workspace.archive.crawls(only=workspace.crawl_id)
        self._shift = max([place.shift, *(timedelta(seconds=row["time_shift"]) for row in earlier_runs)])
        if place.in_the_future:
            message = (
                f"The stored history runs to {place.in_the_future:%F %R} UTC, which this machine's clock has not "
                "reached. This crawl is placed after it. Check the clock here and on the other machines that crawl."
            )
            self._warnings.append(Problem(Notice.CLOCK, message, is_error=False))

    def _listing(self, verdict: Verdict) -> Listing:
        plan = self._workspace.plan
        return Listing(
            window=None if self._settings.snapshot else (plan.from_date, plan.to_date),
            moment=self._listed_at + self._shift,
            pages_file=self._pages_file,
            archive_id=self._archive_id,
            pass_number=self._pages.pass_number if verdict.proves_absence else None,
            has_gone_pages=bool(self._facts.lost(Loss.GONE_PAGE) or self._facts.lost(Loss.NOTHING)),
            is_sudden=lambda losses: is_sudden(losses, self._settings),
            is_backdated=bool(plan.as_of),
            imports_differ=self._settings.imports_differ,
            tables=self._reach.tables if self._reach and plan.file else None,
            kept_days=self._settings.kept_days,
        )

    def _held_passes(self, is_wave: bool) -> list[int]:
        last = self._pages.pass_number
        return sorted(self._workspace.checkpoint.held_passes - {last} | ({last} if is_wave else set()))

    def _advice(self, verdict: Verdict) -> str | None:
        if not (verdict.is_blocked or verdict.is_barred):
            return None
        # The address of a record's page is left to `problems`, from which a purge erases it.
        listings = (each for each in self._facts.lost(Loss.LISTING) if not each.record)
        refused = [each for each in listings if each.problem.kind in (Fault.BLOCKED, Fault.DISALLOWED)]
        files, others = ([str(each.problem.url) for each in refused if each.is_file is kind] for kind in (True, False))
        return access.after_refusal(self._crawler, verdict.is_blocked, files, others)

    def _row(self, verdict: Verdict, problems: list[Problem]) -> Row:
        workspace, plan, checkpoint = self._workspace, self._workspace.plan, self._workspace.checkpoint
        pages, original, is_complete = self._pages, self._original, verdict.status is Status.COMPLETE
        errors = sum(problem.is_error for problem in problems)
        partial = pages.partial | self._facts.partial_records(with_gone_pages=not is_complete)
        stand_in = self._settings.stand_in and redacted(self._settings.stand_in)
        lack = self._reach and self._reach.lack
        has_expired = self._origin is Origin.EXPIRED_CHECKPOINT
        return {
            "crawl_id": workspace.crawl_id,
            "mode": plan.mode,
            "from_date": plan.from_date,
            "to_date": plan.to_date,
            "started_at": self._started_at,
            "finished_at": utc(checkpoint.last_fetched_at if has_expired else time.time()),
            "seconds": time.monotonic() - self._began,
            "status": str(verdict.status),
            "reason": verdict.reason,
            "completeness": verdict.completeness and str(verdict.completeness),
            "completeness_reason": verdict.completeness_reason,
            "blocked": verdict.is_blocked,
            "barred": verdict.is_barred,
            "advice": self._advice(verdict),
            "agent_hash": original.get("agent_hash") if original else access.agent_hash(),
            "records": len(pages.rids),
            "expected_records": verdict.expected_records,
            "pages": pages.count,
            "text_bytes": pages.text_bytes,
            "requests": checkpoint.fetches,
            "errors": errors,
            "warnings": len(problems) - errors,
            "disallowed": sum(problem.kind is Fault.DISALLOWED for problem in problems),
            "problems": grouped(problems),
            "partial_rids": sorted(rid for rid in partial if hash(rid) in pages.rids),
            "is_whole_window": plan.is_whole_window,
            "covered_through": verdict.covered_through,
            "uncovered": [{"first": first, "last": last} for first, last in verdict.uncovered],
            "listed_at": self._listed_at,
            "proves_absence": verdict.proves_absence,
            "no_absence_reason": verdict.no_absence_reason or (lack if verdict.proves_absence else None),
            "tables": self._reach and self._reach.tables,
            "headings": self._headings,
            "is_wave": verdict.is_wave,
            "last_pass": pages.pass_number,
            "held_passes": self._held_passes(verdict.is_wave),
            "outdated_from": checkpoint.outdated_from,
            "has_earlier_pages": self._earlier_file is not None,
            "earlier_seen_at": self._earlier_seen_at,
            "referenced_pages": self._shared.referenced_pages if self._shared else 0,
            "pages_stored_in": self._shared.stored_in if self._shared else [],
            "as_of": plan.as_of_day,
            "time_shift": self._shift.total_seconds(),
            "archive_id": self._archive_id,
            "supersedes": original.get("crawl_id") if is_complete else None,
            "corrected_records": self._corrections and self._corrections.corrected,
            "found_records": self._corrections and self._corrections.found,
            "lost_records": self._corrections and self._corrections.losses.lost,
            "purged_sightings": workspace.withheld.sightings(),
            "parser": self._parser,
            "parser_code": self._parser_code,
            "settings": to_json(dataclasses.asdict(self._settings) | {"stand_in": stand_in}),
            "field_types": to_json(list(self._crawler.field_types.items())),
            "pinned": to_json(plan.pinned()),
            "format_version": FORMAT_VERSION,
        }
