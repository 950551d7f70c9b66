"""Imports editions from the oldest to the newest, each as a crawl of its own, and passes over those that are stored."""

import dataclasses
import json
import logging
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from ijf_crawl.display import counted, one_line
from ijf_crawl.editions.model import Edition, Unread
from ijf_crawl.editions.report import Report, Wave
from ijf_crawl.engine import plan as plans
from ijf_crawl.engine.plan import Plan
from ijf_crawl.engine.publishing.outcome import Outcome
from ijf_crawl.errors import UsageError
from ijf_crawl.history.current import current_crawls
from ijf_crawl.history.moments import last_moment, span
from ijf_crawl.history.tables import share_a_table
from ijf_crawl.loading.loader import Crawler
from ijf_crawl.protocol import Settings
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.parquet import Row
from ijf_crawl.warehouse.queries.past import StoredHistory

log = logging.getLogger(__name__)

Importer = Callable[[Plan, Sequence[Path], Settings], Outcome]


class Series:
    def __init__(self, crawler: Crawler, settings: Settings, archive: Archive, url: str | None, run: Importer) -> None:
        self._crawler, self._settings, self._archive, self._url, self._run = crawler, settings, archive, url, run
        self._report = Report(str(crawler.source))
        imports = (row for row in current_crawls(archive.crawls()) if row["mode"] == "import")
        # A complete import outranks a failed one of the same files.
        in_order = sorted(imports, key=lambda row: row["status"] == "complete")
        self._stored = {Plan.of(row).key: row for row in in_order}

    def imported(self, found: list[Edition | Unread]) -> Report:
        report = self._report
        report.unread += [each for each in found if isinstance(each, Unread)]
        editions = sorted((each for each in found if isinstance(each, Edition)), key=self._place)
        # A wave is judged by the next edition that can be read, and that has one of its tables.
        held: list[tuple[Edition, Outcome]] = []
        for number, edition in enumerate(editions, 1):
            outcome = self._import(edition)
            for wave in [each for each in held if outcome and share_a_table(each[1].row, outcome.row)]:
                held.remove(wave)
                if outcome and self._judge(*wave, following=(edition, outcome)):
                    outcome = self._import(edition)
            if outcome and outcome.is_wave:
                held.append((edition, outcome))
            state = "not read" if not outcome else "a wave" if outcome.is_wave else counted(outcome.records, "record")
            log.info(
                "%s: edition %s of %s, %s: %s", report.source, number, len(editions), one_line(edition.name), state
            )
        for wave in held:
            self._judge(*wave, following=None)
        return report

    def _place(self, edition: Edition) -> datetime:
        zone = ZoneInfo(self._settings.zone_name)
        return span(plans.when(edition.published, zone), zone)[1]

    def _judge(self, edition: Edition, wave: Outcome, following: tuple[Edition, Outcome] | None) -> bool:
        """True if its removals were accepted, which changes what the next edition is held against."""
        if following and self._undoes(following[1], wave):
            self._report.waves.append(Wave(edition.name, wave, following[0].name))
        elif not self._settings.accept_removals:
            self._report.waves.append(Wave(edition.name, wave))
        elif self._import(edition, accept_removals=True):
            self._report.accepted.append(Wave(edition.name, wave))
            return True
        return False

    def _undoes(self, following: Outcome, wave: Outcome) -> bool:
        """The next edition may be a wave too, for the lack of other records."""
        if not following.is_wave:
            return True
        history = StoredHistory(self._archive)
        lacked, still_lacked = ({lost.rid for lost in history.lacking(each.row)} for each in (wave, following))
        return len(lacked & still_lacked) < len(lacked) / 2

    def _import(self, edition: Edition, accept_removals: bool = False) -> Outcome | None:
        """None if it cannot be read. The report then says why."""
        archive, report = self._archive, self._report
        try:
            with edition.files() as files:
                plan = plans.plan(self._crawler, files=files, as_of=edition.published, url=self._url)
                if (row := self._stored.get(plan.key)) and not accept_removals and self._stands(row):
                    outcome = Outcome(archive.db, archive.s, str(plan), row)
                    report.already_stored += outcome.is_complete
                else:
                    settings = dataclasses.replace(self._settings, accept_removals=accept_removals)
                    outcome = self._run(plan, files, settings)
                    self._stored[plan.key] = outcome.row
                    report.imported += [outcome] if outcome.is_complete else []
        except UsageError as error:
            report.unread.append(Unread(edition.name, str(error)))
            return None
        if outcome.is_complete or outcome.is_wave:
            return outcome
        report.unread.append(Unread(edition.name, outcome.account()))
        return None

    def _stands(self, row: Row) -> bool:
        """Whether importing the same files again would end as it did."""
        if row["status"] == "complete":
            return True
        if self._settings.fresh or row["parser"] != self._crawler.source.fingerprint():
            return False
        if not row["is_wave"]:
            plan = Plan.of(row)
            return bool(row["requests"] == len(plan.file_names) - len(plan.files_left_out))  # No site was asked.
        since = (each for each in self._stored.values() if each["finished_at"] > row["finished_at"])
        has_new_past = any(each["status"] == "complete" and last_moment(each) < last_moment(row) for each in since)
        return not has_new_past and json.loads(row["settings"])["max_removed_share"] == self._settings.max_removed_share
