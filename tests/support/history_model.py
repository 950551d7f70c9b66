"""A site that remembers what it showed during each run, and checks that hold the warehouse against that."""

import json
from bisect import bisect_right
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from enum import Enum
from hashlib import sha256
from itertools import pairwise
from typing import NamedTuple
from unittest.mock import patch

from ijf_crawl import api
from ijf_crawl.fetch.network import Network
from ijf_crawl.store.root import Root
from ijf_crawl.warehouse import Warehouse
from support.agreement import check_equals_a_rebuild, versions_everywhere
from support.project import SOURCE
from support.server import Reply

DAYS = ("2024-03-01", "2024-03-02", "2024-03-03")
ALL_DAYS = (DAYS[0], DAYS[-1])
PAGE_SIZE = 5

CRAWLER = """
import json
from datetime import datetime
from ijf_crawl.protocol import *

URL, KIND, PAGE_SIZE = "{url}", "{kind}", {page_size}
# One request at a time, so that a seed stops and is killed at the same place in each try.
SETTINGS = Settings(concurrency=1, max_gone_share=0.3, {storage})
FIELDS = {{"status": str, "amount": str}}

def seed(s):
    days = {{"from": s.calendar.from_date.date(), "to": s.calendar.to_date.date()}}
    return Edge("list", Request("GET", URL + "/list", params=days | {{"page": s.page_number}}))

def total(data):
    return json.loads(data.data)["total"]

def sections(data):
    return [Data("row", json.dumps(row)) for row in json.loads(data.data)["rows"]] if data.label == "list" else [data]

def parse(data, p_rid, p_rdate):
    shown = json.loads(data.data)
    if data.label == "page" and KIND == "both":
        return p_rid, p_rdate, []
    rid, rdate = shown["id"], datetime.fromisoformat(shown["day"])
    if data.label == "page" or KIND == "rows":
        return rid, rdate, []
    request = Request("GET", URL + "/record/" + rid)
    if KIND == "skip":
        return SKIP, None, [Edge("page", request)]
    return rid, rdate, [Edge("page", request, rid, rdate)]

def fields(data):
    name = "status" if data.label == "row" else "amount"
    return {{name: json.loads(data.data)[name]}}
"""


class Kind(Enum):
    """What the crawler saves of a record."""

    ROW_AND_PAGE = "both"
    ROW = "rows"
    PAGE_OF_SKIPPED_ROW = "skip"


class Storage(Enum):
    """What is stored of things that have not changed, as the setting that asks for it."""

    EVERYTHING = ""
    CONDITIONAL = "conditional=True"
    SNAPSHOT = "snapshot=True"


class State(NamedTuple):
    day: str
    status: str = "open"
    amount: str = "100"
    is_listed: bool = True
    has_page: bool = True

    def is_in(self, window):
        return self.is_listed and window[0] <= self.day <= window[1]

    @property
    def page(self):
        return self.amount if self.has_page and self.is_listed else None


class Run(NamedTuple):
    began: datetime
    window: tuple
    states: dict


class Model:
    """The site changes only between runs, so the time of a response tells what the whole site showed then."""

    def __init__(self, project, server, states, kind=Kind.ROW_AND_PAGE, storage=Storage.EVERYTHING):
        self.project, self.states, self.kind = project, states, kind
        self.runs, self.story = [], []
        self._errors, self._edits_seen, self._has_reparsed = {}, {}, False
        server.routes.update({"/list": _with_etags(self._listing), "/record/*": _with_etags(self._page)})
        project.write(CRAWLER.format(url=server.url, kind=kind.value, page_size=PAGE_SIZE, storage=storage.value))

    def edit(self, rid, **changes):
        self.states[rid] = self.states[rid]._replace(**changes)
        self.story.append(f"edit({rid!r}, **{changes})")

    def crawl(self, window, errors=None, killed_at=None, **settings):
        """`errors` has a status for a rid or a listing's page number. `killed_at` is a count of requests or a table."""
        self.story.append(f"crawl({window}, {errors}, {killed_at!r}, **{settings})  # Run {len(self.runs)}")
        self.runs.append(Run(datetime.now(UTC).replace(tzinfo=None), window, dict(self.states)))
        self._errors = errors or {}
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
        try:
            self._look()
            for rid in self.states:
                self._check_versions(rid)
                self._check_edits(rid)
                self._check_absences(rid)
            self._check_that_edits_stay()
        except AssertionError as error:
            error.add_note("\n".join(["The steps were:", *self.story]))
            raise

    def check_is_current(self):
        """After two calm crawls of all days, nothing may be left unreported."""
        self.check()
        story = "\n".join(self.story)
        for rid, state in self.states.items():
            record = self.records.get(rid)
            if state.is_listed:
                assert record, (rid, story)
                assert (_values(record), record["removed_at"]) == (self._shown(state), None), (rid, story)
                assert str(record["rdate"].date()) == state.day, (rid, story)
            elif record:
                assert record["removed_at"], (rid, story)

    def check_all_agree(self):
        """The room, the evidence files and a build from nothing say what this warehouse says."""
        for rid, versions in versions_everywhere(self.project, self.records).items():
            edits = [event for event in self.events[rid] if event["change"] == "changed"]
            assert len(versions) > len(edits), f"An edit of {rid} made no version"
        check_equals_a_rebuild(self.project)

    def changes(self, rid):
        self.check()
        return [event["change"] for event in self.events[rid]]

    def _listing(self, hit):
        window, number = (hit.query["from"], hit.query["to"]), int(hit.query["page"])
        if number in self._errors:
            return Reply("", self._errors[number])
        rows = [{"id": rid, "day": s.day, "status": s.status} for rid, s in self.states.items() if s.is_in(window)]
        return {"total": len(rows), "rows": rows[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]}

    def _page(self, hit):
        rid = hit.path.rpartition("/")[2]
        state = self.states[rid]
        if rid in self._errors or state.page is None:
            return Reply("", self._errors.get(rid, 404))
        # Beneath a skipped row, only the page can date the record.
        return {"id": rid, "amount": state.amount} | (
            {"day": state.day} if self.kind is Kind.PAGE_OF_SKIPPED_ROW else {}
        )

    def _look(self):
        with Warehouse(api.open_root()).connect() as connection:

            def rows(query):
                return connection.sql(query).to_arrow_table().to_pylist()

            self.records = {row["rid"]: row for row in rows("FROM records")}
            self.versions = _by_rid(rows("FROM record_versions WHERE is_whole ORDER BY place, seen_at"))
            self.events = _by_rid(rows("FROM record_changes ORDER BY changed_at"))
            fetches = rows("SELECT fetch_id, url, body, same_as, fetched_at FROM fetches")
        self._fetches = {row["fetch_id"]: row for row in fetches}
        for fetch in fetches:
            # A 304 stands for the body that an earlier fetch holds.
            if fetch["body"] is None and fetch["same_as"]:
                fetch["body"] = self._fetch(fetch, "same_as")["body"]
        assert self.records.keys() <= self.states.keys()

    def _run_at(self, moment):
        return bisect_right(self.runs, moment, key=lambda run: run.began) - 1

    def _shown(self, state):
        status = None if self.kind is Kind.PAGE_OF_SKIPPED_ROW else state.status
        return {"status": status, "amount": None if self.kind is Kind.ROW else state.page}

    def _check_versions(self, rid):
        """Each whole version is a state that the site showed while it was fetched, and they are in the site's order."""
        reached, had_page = 0, False
        for version in self.versions[rid]:
            values = _values(version)
            # A page that is gone leaves no time in its version, and a resumed crawl may have found it so later.
            lacks_page = self.kind is Kind.ROW_AND_PAGE and values["amount"] is None
            last_fetched = version["parsed_at"] if lacks_page else version["seen_at"]
            during = range(self._run_at(version["fetched_at"]), self._run_at(last_fetched) + 1)
            shown_in = [number for number in during if self._shown(self.runs[number].states[rid]) == values]
            assert shown_in, f"A false version of {rid}: {values} in runs {list(during)}"
            assert shown_in[-1] >= reached, f"A version of {rid} is out of order: {values} in runs {shown_in}"
            reached = min(number for number in shown_in if number >= reached)
            assert values["amount"] or not had_page, f"A gone page wiped the amount of {rid} in run {reached}"
            had_page |= bool(values["amount"])
        if self.versions[rid]:
            assert _values(self.records[rid]) == _values(self.versions[rid][-1]), f"{rid} is not in its last version"

    def _check_edits(self, rid):
        """The edits, by their time, are the steps between the versions, and each has the responses to show for it."""
        steps = [_differences(_values(old), _values(new)) for old, new in pairwise(self.versions[rid])]
        edits = [event for event in self.events[rid] if event["change"] == "changed"]
        assert [edit["differences"] for edit in edits] == [step for step in steps if step], f"The edits of {rid}"
        for edit in edits:
            before, after = self._fetch(edit, "previous_fetch_id"), self._fetch(edit, "fetch_id")
            assert before["fetched_at"] < after["fetched_at"], f"The responses are in the wrong order: {edit}"
            # An event names one pair of responses, so an edit of both row and page is shown in part.
            old, new = _part_of(before, rid), _part_of(after, rid)
            shown = [{"field": name, "old": old.get(name), "new": new.get(name)} for name in new]
            assert any(each in shown for each in edit["differences"]), f"{old} and {new} do not show {edit}"

    def _check_absences(self, rid):
        last, removed_at = None, None
        follows = {"added": [None], "missing": ["added", "restored"], "removed": ["missing"]}
        for event in (event for event in self.events[rid] if event["change"] != "changed"):
            change, fetch = event["change"], self._fetch(event, "fetch_id")
            assert last in follows.get(change, ["missing", "removed"]), f"{last} is followed by {event}"
            run = self.runs[self._run_at(event["changed_at"])]
            if change in ("missing", "removed"):
                assert not run.states[rid].is_in(run.window), f"A false removal: {event}"
                assert "/list" in fetch["url"], event
                assert not _part_of(fetch, rid), f"The response lists the record: {event}"
                assert self.runs[self._run_at(fetch["fetched_at"])] is run, event
                assert _part_of(self._fetch(event, "previous_fetch_id"), rid), event
                earlier = self.runs[: self._run_at(event["changed_at"])]
                assert any(each.states[rid].is_in(run.window) for each in earlier), f"It was never there: {event}"
            else:
                assert _part_of(fetch, rid), f"The response lacks the record: {event}"
            last, removed_at = change, event["changed_at"] if change == "removed" else None
        assert bool(last) == (rid in self.records), f"{rid} has a record or events, but not both"
        if last:
            assert self.records[rid]["removed_at"] == removed_at, f"removed_at of {rid}, whose last event is {last}"

    def _check_that_edits_stay(self):
        """The crawler is the same throughout, so a re-parse, or a resume after one, alters only an edit's crawls."""
        edits = {each["event_id"]: each for events in self.events.values() for each in events if each["differences"]}
        free = dict.fromkeys(["crawl_id", "previous_crawl_id"] if self._has_reparsed else [])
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
        publish = Root.publish

        def publish_until(root, file, path):
            if path.startswith(f"{at}/"):
                raise Killed
            publish(root, file, path)

        return patch.object(Root, "publish", publish_until)
    fetch, sent = Network.fetch, []

    async def fetch_until(network, call):
        if len(sent) == at:
            raise Killed
        sent.append(call)
        return await fetch(network, call)

    return patch.object(Network, "fetch", fetch_until)


def _with_etags(route):
    def answer(hit):
        reply = route(hit)
        if isinstance(reply, Reply):
            return reply
        headers = {"ETag": f'"{sha256(json.dumps(reply).encode()).hexdigest()}"'}
        return (
            Reply(b"", 304, headers) if hit.headers["If-None-Match"] == headers["ETag"] else Reply(reply, 200, headers)
        )

    return answer


def _by_rid(rows):
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["rid"]].append(row)
    return grouped


def _values(row):
    return {"status": None, "amount": None} | json.loads(row["fields"] or "{}")


def _differences(old, new):
    """A page that was dead from the start and then appears is no edit."""
    names = [name for name in sorted(old) if old[name] not in (None, new[name])]
    return [{"field": name, "old": old[name], "new": new[name]} for name in names]


def _part_of(fetch, rid):
    """What a stored response shows of one record."""
    body = json.loads(fetch["body"])
    return next((row for row in body.get("rows", [body]) if row["id"] == rid), {})


class Scenario:
    """Random steps for a `Model`. Few windows and many edits make a short scenario meet the awkward orders."""

    RECORDS, RUNS = 12, 8

    def __init__(self, project, server, random, storage=Storage.EVERYTHING):
        self._random, self._values = random, iter(range(101, 10_000))
        kind = random.choices(list(Kind), [4, 1, 1.5])[0]
        states = {f"R{n}": State(DAYS[n % 3], is_listed=random.random() > 0.1) for n in range(self.RECORDS)}
        self.model = Model(project, server, states, kind, storage)
        self.model.story.append(f"Model({kind}, {storage}), without {[r for r in states if not states[r].is_listed]}")
        windows = [(first, last) for first in DAYS for last in DAYS if first <= last]
        self._windows = [ALL_DAYS] if storage is Storage.SNAPSHOT else random.sample(windows, random.choice([2, 2, 3]))
        self._published, self._unfinished, self._taken_down = [], [], []
        #: The window of a first crawl that has just been interrupted, and the part of each record edited since.
        self._paused, self._edited_part = None, {}

    def play(self):
        random, model, outcome = self._random, self.model, None
        for _ in range(self.RUNS):
            resumes = self._unfinished and random.random() < 0.5
            window = random.choice(self._unfinished if resumes else self._windows)
            if window != self._paused:
                self._paused, self._edited_part = None, {}
            if model.runs:
                self._change_site(window)
            accepts = random.random() < (0.5 if outcome and outcome.is_wave else 0.1)
            outcome = self._crawl(window, **self._trouble(window), **({"accept_removals": True} if accepts else {}))
            if self._published:
                model.check()
            if self._published and random.random() < 0.1:
                model.reparse(self._published[-1][0])
                model.check()
        self._settle()

    def _settle(self):
        # A resumed crawl may keep pages that have been edited since, so it is not one of the two.
        if ALL_DAYS in self._unfinished:
            self._crawl(ALL_DAYS, accept_removals=True)
        self._paused = None
        for rid in [rid for rid, state in self.model.states.items() if not state.has_page]:
            self._edit(rid, has_page=True)
        for _ in range(2):
            outcome = self._crawl(ALL_DAYS, accept_removals=True)
            assert outcome.proves_absence, "\n".join(self.model.story)
        self.model.check_is_current()
        self.model.check_all_agree()

    def _crawl(self, window, **options):
        outcome = self.model.crawl(window, **options)
        is_first = not any(
            first <= window[1] and window[0] <= last and (is_complete or (first, last) != window)
            for (first, last), is_complete in self._published
        )
        is_interrupted = outcome is None or outcome.status == "stopped"
        self._paused = window if is_first and is_interrupted else None
        self._unfinished = [each for each in self._unfinished if each != window]
        if not (outcome and outcome.is_complete):
            self._unfinished.append(window)
        if outcome:
            self._published.append((window, outcome.is_complete))
        return outcome

    def _trouble(self, window):
        random = self._random
        listed = [rid for rid, state in self.model.states.items() if state.is_in(window)] or ["R0"]
        requests = random.randint(1, 2 if self.model.kind is Kind.ROW else len(listed) + 1)
        troubles = [
            (7, {}),
            (3, {"errors": {random.choice(listed): random.choice([400, 400, 400, 500]) for _ in range(2)}}),
            (1, {"errors": {random.choice([1, 2]): 500}}),
            (3, {"max_requests": requests}),
            (2, {"killed_at": requests}),
            (2, {"killed_at": random.choice(["fetches", "earlier_pages", "pages", "crawls"])}),
        ]
        weights, choices = zip(*troubles, strict=True)
        return random.choices(choices, weights)[0]

    def _change_site(self, window):
        random, model = self._random, self.model
        if self._taken_down and random.random() < 0.4:
            for rid in self._taken_down:
                self._edit(rid, is_listed=True)
            self._taken_down = []
        elif random.random() < 0.12:
            self._taken_down = [rid for rid, s in model.states.items() if s.is_in(window) and random.random() < 0.9]
            for rid in self._taken_down:
                self._edit(rid, is_listed=False)
        for rid, state in list(model.states.items()):
            row, page = {"status": f"s{next(self._values)}"}, {"amount": str(next(self._values))}
            earlier = random.choice(model.runs[-3:]).states[rid]
            changes = [
                (12, {}),
                (2, row),
                (2, page),
                (2, row | page),
                (3, {"status": earlier.status, "amount": earlier.amount}),
                (1, {"day": random.choice(DAYS)}),
                (1 if state.is_listed or rid in self._taken_down else 6, {"is_listed": not state.is_listed}),
                (0.7 if state.has_page else 12, {"has_page": not state.has_page}),
            ]
            weights, choices = zip(*changes, strict=True)
            self._edit(rid, **random.choices(choices, weights)[0])

    def _edit(self, rid, **changes):
        old = self.model.states[rid]
        new = old._replace(**changes)
        # The known limit: the first crawl of some days goes on mid-pass, so a record whose row and page are both
        # edited during its break gets an old row and a new page. Only then is a record edited in one part alone.
        if self._paused and self.model.kind is Kind.ROW_AND_PAGE:
            parts = {part for part in ("status", "page") if getattr(old, part) != getattr(new, part)}
            parts |= self._edited_part.get(rid, set())
            if len(parts) > 1:
                return
            self._edited_part[rid] = parts
        if new != old:
            self.model.edit(rid, **changes)
