"""Random steps for a `Model`. Few windows and many edits make a short scenario meet the awkward orders."""

from support.history_model import Model
from support.history_site import ALL_DAYS, DAYS, REVISIONS, Kind, State, Storage

RECORDS, RUNS = 12, 8
#: A check builds the warehouse, which takes most of the time. The last ones see all that went before.
CHECKED_SHARE = 0.15


class Scenario:
    def __init__(self, project, server, random):
        self._random, self._values = random, iter(range(101, 10_000))
        kind, storage = random.choices(list(Kind), [5, 1, 2, 1.5])[0], random.choices(list(Storage), [4, 1, 1])[0]
        states = {f"R{number}": self._first_state(number) for number in range(RECORDS)}
        self.model = Model(project, server, states, kind, storage)
        self.model.story.append(f"Model({kind}, {storage}), without {[r for r in states if not states[r].is_listed]}")
        windows = [(first, last) for first in DAYS for last in DAYS if first <= last]
        self._windows = [ALL_DAYS] if storage is Storage.SNAPSHOT else random.sample(windows, random.choice([2, 2, 3]))
        self._published, self._unfinished, self._taken_down = [], [], []

    def play(self):
        random, model, outcome = self._random, self.model, None
        for _ in range(RUNS):
            resumes = self._unfinished and random.random() < 0.5
            window = random.choice(self._unfinished if resumes else self._windows)
            if model.runs:
                self._change_site(window)
            if random.random() < 0.1:
                model.revise_crawler(random.randrange(len(REVISIONS)))
            accepts = random.random() < (0.5 if outcome and outcome.is_wave else 0.1)
            outcome = self._crawl(window, **self._trouble(window), **({"accept_removals": True} if accepts else {}))
            if self._published and random.random() < CHECKED_SHARE:
                model.check()
            if self._published and random.random() < 0.1:
                model.reparse(self._published[-1])
        self._settle()
        self._edit_calmly()
        model.check_all_agree(random.sample(sorted(model.records), min(3, len(model.records))))

    def _first_state(self, number):
        term, words = ("t0" if number % 2 else None), (None if number % 4 > 1 else "w0")
        return State(DAYS[number % 3], term=term, words=words, is_listed=self._random.random() > 0.1)

    def _settle(self):
        model = self.model
        # A resumed crawl may keep pages that have been edited since, so it is not one of the two.
        if ALL_DAYS in self._unfinished:
            self._calm_crawl()
        if model.kind is Kind.PAGE_OF_SKIPPED_ROW or self._random.random() < 0.5:
            for name in model.states:
                self._edit(name, has_page=True)
        for _ in range(2):
            assert self._calm_crawl().proves_absence, "\n".join(model.story)
        model.check_is_current()

    def _edit_calmly(self):
        """Here a succession is beyond doubt, so it must be found."""
        random, model = self._random, self.model
        names = [name for name, state in model.states.items() if state.is_listed]
        edited = random.sample(names, min(3, len(names)))
        for name in edited:
            state = model.states[name]
            choices = [self._new_row(), self._new_page(state), self._new_document(state)]
            choices += [{"renumbered": state.renumbered + 1}] * state.has_page
            choices += [{"day": random.choice(DAYS)}] * (model.kind is not Kind.ROW_WITHOUT_ID)
            self._edit(name, **random.choice(choices[:1] if model.kind is Kind.ROW_WITHOUT_ID else choices))
        if random.random() < 0.3:
            model.revise_crawler(random.randrange(len(REVISIONS)))
        self._calm_crawl()
        model.check_last_run_told(edited)

    def _calm_crawl(self):
        return self._crawl(ALL_DAYS, accept_removals=True, max_gone_share=1)

    def _crawl(self, window, **options):
        outcome = self.model.crawl(window, **options)
        self._unfinished = [each for each in self._unfinished if each != window]
        if not (outcome and outcome.is_complete):
            self._unfinished.append(window)
        if outcome:
            self._published.append(window)
        return outcome

    def _trouble(self, window):
        random = self._random
        listed = [name for name, state in self.model.states.items() if state.is_in(window)] or ["R0"]
        requests = random.randint(1, 2 * len(listed) if self.model.site.has_pages else 2)
        pages = [*listed, *(f"annex/{name}" for name in listed)]
        troubles = [
            (7, {}),
            (3, {"errors": {random.choice(pages): random.choice([400, 400, 400, 500]) for _ in range(2)}}),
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
            for name in self._taken_down:
                self._edit(name, is_listed=True)
            self._taken_down = []
        elif random.random() < 0.12:
            self._taken_down = [name for name, s in model.states.items() if s.is_in(window) and random.random() < 0.9]
            for name in self._taken_down:
                self._edit(name, is_listed=False)
        for name, state in list(model.states.items()):
            row, page = self._new_row(), self._new_page(state)
            earlier = random.choice(model.runs[-3:]).states[name]
            changes = [
                (12, {}),
                (2, row),
                (2, page),
                (2, row | page),
                (3, {"status": earlier.status, "amount": earlier.amount, "term": earlier.term}),
                (1, self._new_document(state)),
                (1, row | page | self._new_document(state)),
                (0.7, {"renumbered": state.renumbered + 1}),
                (1, {"day": random.choice(DAYS)}),
                (1 if state.is_listed or name in self._taken_down else 6, {"is_listed": not state.is_listed}),
                (0.7 if state.has_page else 12, {"has_page": not state.has_page}),
            ]
            weights, choices = zip(*changes, strict=True)
            self._edit(name, **random.choices(choices, weights)[0])

    def _new_row(self):
        return {"status": f"s{next(self._values)}"}

    def _new_page(self, state):
        page, annex = {"amount": str(next(self._values))}, {"term": f"t{next(self._values)}"}
        return self._random.choice([page, annex, page | annex, page | annex]) if state.term else page

    def _new_document(self, state):
        return {"words": None if state.words and self._random.random() < 0.3 else f"w{next(self._values)}"}

    def _edit(self, name, **changes):
        if self.model.states[name]._replace(**changes) != self.model.states[name]:
            self.model.edit(name, **changes)
