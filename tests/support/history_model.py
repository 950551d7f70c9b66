"""Crawls a site that remembers what it showed during each run, and holds the warehouse against that."""

import json
from bisect import bisect_right
from collections import defaultdict
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import groupby
from typing import NamedTuple
from unittest.mock import patch

from ijf_crawl import api
from ijf_crawl.fetch.network import Network
from ijf_crawl.store.root import Root
from ijf_crawl.warehouse import Warehouse
from support.agreement import check_equals_a_rebuild, versions_everywhere
from support.history_site import CRAWLER, PAGE_SIZE, REVISIONS, Kind, Site, Storage
from support.project import SOURCE

FIELDS = ("status", "amount", "term")
_IN_VERSIONS = ("rdate", *FIELDS)


class Run(NamedTuple):
    began: datetime
    window: tuple
    states: dict


class Model:
    """The site changes only between runs, so the time of a response tells what the whole site showed then."""

    def __init__(self, project, server, states, kind=Kind.ROW_AND_PAGE, storage=Storage.EVERYTHING):
        self.project, self.states, self.kind, self.site = project, states, kind, Site(server, states, kind)
        self.runs, self.story = [], []
        self._edits_seen, self._has_reparsed = {}, False
        self._crawler = {"url": server.url, "kind": kind.value, "page_size": PAGE_SIZE, "storage": storage.value}
        self.revise_crawler(0)

    def revise_crawler(self, revision):
        self.story.append(f"revise_crawler({revision})")
        self.project.write(CRAWLER.format(**self._crawler, result=REVISIONS[revision]))

    def edit(self, name, **changes):
        self.states[name] = self.states[name]._replace(**changes)
        self.story.append(f"edit({name!r}, **{changes})")

    def crawl(self, window, errors=None, killed_at=None, **settings):
        """`errors` are as `Site` has them. `killed_at` is a count of requests or a table."""
        self.story.append(f"crawl({window}, {errors}, {killed_at!r}, **{settings})  # Run {len(self.runs)}")
        self.runs.append(Run(datetime.now(UTC).replace(tzinfo=None), window, dict(self.states)))
        self.site.errors = errors or {}
        with suppress(Killed), _killing(killed_at):
            outcome = self.project.crawl(*window, **settings)
            self.story[-1] += f", {outcome.crawl_id}: {outcome.status}, {outcome.reason or outcome.no_absence_reason}"
            return outcome
        return None

    def reparse(self, window):
        self.story.append(f"reparse({window})")
        self._has_reparsed = True
        outcomes = api.reparse(SOURCE, *window, no_text=True, build=False)
        self.story[-1] += f"  # {[(each.archive_id, each.crawl_id, each.status) for each in outcomes]}"

    def check(self):
        with self._telling_the_story():
            self._look()
            for rid in self.records.keys() | self.events.keys():
                self._check_versions(rid)
                self._check_edits(rid)
                self._check_absences(rid)
            self._check_that_edits_stay()

    def check_is_current(self):
        """After two calm crawls of all days, nothing may be left unreported."""
        self.check()
        with self._telling_the_story():
            for name, state in self.states.items():
                listed = [rid for rid, row in self.records.items() if self._name(rid) == name and not row["removed_at"]]
                if self.kind is Kind.PAGE_OF_SKIPPED_ROW and not state.has_page:
                    continue
                assert len(listed) == state.is_listed, f"{name} is listed as {listed}"
                for rid in listed:
                    self._check_is_current(rid, self.site.shown(name, state))

    def check_last_run_told(self, edited):
        """Between two calm crawls, the events are exactly the edits, whatever became of the ids."""
        self.check()
        old, new = self.runs[-2].states, self.runs[-1].states
        shown = {name: (self.site.shown(name, old[name]), self.site.shown(name, new[name])) for name in edited}
        steps = {
            name: {each: (before[each], after[each]) for each in before if before[each] != after[each]}
            for name, (before, after) in shown.items()
        }
        events = [
            each for events in self.events.values() for each in events if each["changed_at"] > self.runs[-1].began
        ]
        told = sorted((self._name(each["rid"]), each["change"], sorted(_told(each))) for each in events)
        with self._telling_the_story():
            assert told == sorted((name, "changed", sorted(step)) for name, step in steps.items() if step), told

    def check_all_agree(self, rids):
        """The room, the evidence files and a build from nothing say what this warehouse says."""
        with self._telling_the_story():
            for rid, versions in versions_everywhere(self.project, rids).items():
                edits = [event for event in self.events[rid] if event["change"] == "changed"]
                assert len(versions) > len(edits), f"An edit of {rid} made no version"
            check_equals_a_rebuild(self.project)

    def changes(self, rid):
        self.check()
        return [event["change"] for event in self.events[rid]]

    @contextmanager
    def _telling_the_story(self):
        try:
            yield
        except AssertionError as error:
            error.add_note("\n".join(["The steps were:", *self.story]))
            raise

    def _look(self):
        with Warehouse(api.open_root()).connect() as connection:

            def rows(query):
                return connection.sql(query).to_arrow_table().to_pylist()

            self.records = {row["rid"]: row for row in rows("FROM records")}
            self.versions = _by_rid(rows("FROM record_versions ORDER BY place, seen_at"))
            self.events = _by_rid(rows("FROM record_changes ORDER BY changed_at"))
            fetches = rows("SELECT fetch_id, url, body, same_as, fetched_at FROM fetches")
        self._fetches = {row["fetch_id"]: row for row in fetches}
        for fetch in fetches:
            # A 304 stands for the body that an earlier fetch holds.
            if fetch["body"] is None and fetch["same_as"]:
                fetch["body"] = self._fetch(fetch, "same_as")["body"]

    def _run_at(self, moment):
        return bisect_right(self.runs, moment, key=lambda run: run.began) - 1

    def _name(self, rid):
        names = {json.loads(version["fields"])["name"] for version in self.versions[rid]}
        assert len(names) == 1, f"{rid} joins the filings {names}"
        return names.pop().removeprefix("Filer ")

    def _shown_in(self, number, rid):
        name = self._name(rid)
        state = self.runs[number].states[name]
        return self.site.shown(name, state) if state.is_listed else defaultdict(lambda: "not listed")

    def _whole_versions(self, rid):
        return [version for version in self.versions[rid] if version["is_whole"]]

    def _runs_of(self, version):
        # A page that is gone leaves no time in its version, and a resumed crawl may have found it so later.
        lacks_page = self.kind is Kind.ROW_AND_PAGE and _values(version)["amount"] is None
        last_fetched = version["parsed_at"] if lacks_page else version["seen_at"]
        return range(self._run_at(version["fetched_at"]), self._run_at(last_fetched) + 1)

    def _check_versions(self, rid):
        """Each whole version is a state that the site showed while it was fetched, and they are in the site's order."""
        reached, had_page = 0, False
        for version in self._whole_versions(rid):
            values, during = _values(version), self._runs_of(version)
            shown_in = [number for number in during if values.items() <= self._shown_in(number, rid).items()]
            assert shown_in, f"A false version of {rid}: {values} in runs {list(during)}"
            assert shown_in[-1] >= reached, f"A version of {rid} is out of order: {values} in runs {shown_in}"
            reached = min(number for number in shown_in if number >= reached)
            assert values["amount"] or not had_page, f"A gone page wiped the amount of {rid} in run {reached}"
            had_page |= bool(values["amount"])
        if (last := self.versions[rid][-1])["is_whole"]:
            assert _values(self.records[rid]) == _values(last), f"{rid} is not in its last version"

    def _check_edits(self, rid):
        """The edits of each value follow on from each other, as the site made them, and pass through each version."""
        edits = [event for event in self.events[rid] if event["change"] == "changed"]
        assert all(map(_told, edits)), f"An edit of {rid} has no difference"
        assert {what for edit in edits for what in _told(edit)} <= {*_IN_VERSIONS, "rid", "document"}, edits
        for what in (*_IN_VERSIONS, "rid", "document"):
            told = self._told_values(rid, what)
            shown = [self._shown_in(number, rid)[what] for number in range(len(self.runs))]
            assert _is_subsequence(told, shown), f"The {what} of {rid} is told as {told}, and was {shown}"
            if what in _IN_VERSIONS:
                values = (_values(version)[what] for version in self._whole_versions(rid))
                seen = [value for value, _ in groupby(filter(None, values))]
                is_told = told == seen if len(self._whole_versions(rid)) == len(self.versions[rid]) else None
                is_told = _is_subsequence(seen, told) if is_told is None else is_told
                assert is_told if told else len(seen) < 2, f"The {what} of {rid} is told as {told}, and seen as {seen}"
        for edit in edits:
            before, after = self._fetch(edit, "previous_fetch_id"), self._fetch(edit, "fetch_id")
            assert before["fetched_at"] < after["fetched_at"], f"The responses are in the wrong order: {edit}"
            # An event names one pair of responses, so an edit of several pages is shown in part.
            old, new = (self._shown_in(self._run_at(each["fetched_at"]), rid) for each in (before, after))
            assert any(old[what] != new[what] for what in _told(edit)), f"{old} and {new} do not show {edit}"
            assert _part_of(before, self._name(rid)) != _part_of(after, self._name(rid)), edit

    def _told_values(self, rid, what):
        """One value from its first edit to its last. A document that is added or removed is not told by its hash."""
        told = []
        for old, new in (steps[what] for event in self.events[rid] if what in (steps := _told(event))):
            assert not told or _fits(told[-1], old), f"The {what} of {rid} became {told[-1]}, and then was {old}"
            told[-1:] = [told[-1] if told and old is ... else old, new]
        return told

    def _check_is_current(self, rid, shown):
        record, stale = self.records[rid], [what for what in FIELDS if shown[what] is None]
        kept = sorted(what for what in stale if _values(record)[what])
        assert [each for each in record["stale_fields"] if each in FIELDS] == kept, f"The stale fields of {rid}"
        assert all(_values(record)[what] == shown[what] for what in _IN_VERSIONS if what not in stale), (record, shown)
        assert shown["rid"] in (None, rid), f"{rid} is not under its latest id"
        first = [self._shown_in(number, rid) for number in self._runs_of(self._whole_versions(rid)[0])]
        for what in ("rdate", "status", "document"):
            known = self._told_values(rid, what)[-1:] or [each[what] for each in first]
            assert any(_fits(each, shown[what]) for each in known), f"The {what} of {rid} is {shown[what]}, not {known}"

    def _check_absences(self, rid):
        last, removed_at, name = None, None, self._name(rid)
        follows = {"added": [None], "missing": ["added", "restored"], "removed": ["missing"]}
        for event in (event for event in self.events[rid] if event["change"] != "changed"):
            change, fetch = event["change"], self._fetch(event, "fetch_id")
            assert last in follows.get(change, ["missing", "removed"]), f"{last} is followed by {event}"
            run = self.runs[self._run_at(event["changed_at"])]
            if change in ("missing", "removed"):
                previous = self._fetch(event, "previous_fetch_id")
                assert _part_of(previous, name), event
                # A doubtful succession is not made, so a filing may be missing under the id that it had.
                had = self._identity(self.runs[self._run_at(previous["fetched_at"])].states[name])
                if had == self._identity(run.states[name]):
                    assert not run.states[name].is_in(run.window), f"A false removal: {event}"
                    assert not _part_of(fetch, name), f"The response lists the record: {event}"
                assert "/list" in fetch["url"], event
                assert self.runs[self._run_at(fetch["fetched_at"])] is run, event
                earlier = self.runs[: self._run_at(event["changed_at"])]
                assert any(each.states[name].is_in(run.window) for each in earlier), f"It was never there: {event}"
            else:
                assert _part_of(fetch, name), f"The response lacks the record: {event}"
            last, removed_at = change, event["changed_at"] if change == "removed" else None
        assert last, f"{rid} has no events"
        assert self.records[rid]["removed_at"] == removed_at, f"removed_at of {rid}, whose last event is {last}"

    def _identity(self, state):
        return (state.day, state.status) if self.kind is Kind.ROW_WITHOUT_ID else state.renumbered

    def _check_that_edits_stay(self):
        """A re-parse alters only an edit's crawls, a new id only its id, and a revised crawler only its spelling."""
        free = dict.fromkeys(["rid", "parser_changed", *(["crawl_id", "previous_crawl_id"] * self._has_reparsed)])
        events = (each for events in self.events.values() for each in events if each["differences"])
        edits = {each["event_id"]: each | {"differences": _told(each)} for each in events}
        for event_id, seen in self._edits_seen.items():
            assert event_id in edits, f"An edit was erased: {seen}"
            assert edits[event_id] | free == seen | free, f"An edit was altered: {seen} is now {edits[event_id]}"
        self._edits_seen = edits

    def _fetch(self, event, column):
        assert event[column] in self._fetches, f"{column} leads to no stored response: {event}"
        return self._fetches[event[column]]


class Killed(KeyboardInterrupt):
    """Ends a run with nothing more published. A real Ctrl-C still ends the test."""


def _killing(at):
    if isinstance(at, str):
        publish, tables = Root.publish, set()

        def publish_until(root, file, path):
            # A `crawls` row may also be written ahead of the pages.
            if path.startswith(f"{at}/") and (at != "crawls" or "pages" in tables):
                raise Killed
            tables.add(path.partition("/")[0])
            publish(root, file, path)

        return patch.object(Root, "publish", publish_until)
    fetch, sent = Network.fetch, []

    async def fetch_until(network, call):
        if len(sent) == at:
            raise Killed
        sent.append(call)
        return await fetch(network, call)

    return patch.object(Network, "fetch", fetch_until)


def _by_rid(rows):
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["rid"]].append(row)
    return grouped


def _plain(value):
    """As the site has it, whichever revision of the crawler read it."""
    return value and str(value).lower()


def _values(row):
    fields = json.loads(row["fields"] or "{}")
    return {"rdate": str(row["rdate"].date())} | {what: _plain(fields.get(what)) for what in FIELDS}


def _told(event):
    """The old and new value of all that an event says has changed. `...` stands for any document."""
    told = {}
    for each in event["differences"] or ():
        what, sides = each["field"], (each["old"], each["new"])
        if what == "document page":
            told["document"] = tuple(side and ... for side in sides)
        elif what == "document text":
            told["document"] = tuple(side[-16:] for side in sides)
        else:
            told[what] = sides if what == "rid" else tuple(map(_plain, sides))
    return told


def _fits(one, other):
    return one == other or (... in (one, other) and None not in (one, other))


def _is_subsequence(some, every):
    remaining = iter(every)
    return all(any(_fits(value, each) for each in remaining) for value in some)


def _part_of(fetch, name):
    """What a stored response shows of one filing."""
    if fetch["body"].startswith(b"%PDF"):
        return fetch["url"].endswith(f"/{name}") and fetch["body"]
    body = json.loads(fetch["body"])
    return next((row for row in body.get("rows", [body]) if row["name"] == f"Filer {name}"), {})
