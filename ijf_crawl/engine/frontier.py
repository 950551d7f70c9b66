"""The queue of tasks, with workers for each host so that a slow one holds up no other."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from ijf_crawl.engine.model import Task
from ijf_crawl.store.fetch import Role

# Listings run ahead until this many pages a worker are waiting, which keeps the queue short.
_PAGES_AHEAD = 8
# Answers from the checkpoint never wait, and would keep signals and time-outs from being seen.
_YIELD_EVERY = 50


@dataclass
class _Lane:
    listings: deque[Task] = field(default_factory=deque)
    pages: deque[Task] = field(default_factory=deque)
    workers: int = 0


class Frontier:
    def __init__(self, work: Callable[[Task], Awaitable[None]], concurrency: int, by_depth: bool) -> None:
        self.concurrency = concurrency
        self._work, self._by_depth = work, by_depth
        self._lanes: defaultdict[str, _Lane] = defaultdict(_Lane)
        self._held: list[Task] = []
        self._workers: asyncio.TaskGroup | None = None

    def add(self, task: Task) -> None:
        if self._workers is None or self._by_depth:
            self._held.append(task)
        else:
            self._release(task, self._workers)

    async def drain(self) -> None:
        """Returns when the queue is empty and nothing is in flight."""
        try:
            while self._held:
                async with asyncio.TaskGroup() as self._workers:
                    tasks, self._held = self._held, []
                    for task in tasks:
                        self._release(task, self._workers)
        except BaseExceptionGroup as errors:
            raise errors.exceptions[0] from errors.exceptions[0].__cause__
        finally:
            self._workers = None

    def _release(self, task: Task, workers: asyncio.TaskGroup) -> None:
        lane = self._lanes[task.call.origin]
        (lane.pages if task.role is Role.PAGE else lane.listings).append(task)
        if lane.workers < self.concurrency:
            lane.workers += 1
            workers.create_task(self._serve(lane))

    async def _serve(self, lane: _Lane) -> None:
        served = 0
        while (lane.listings or lane.pages) and lane.workers <= self.concurrency:
            # A lone worker finishes a listing's pages first, as a site that holds the cursor needs.
            has_room = len(lane.pages) <= _PAGES_AHEAD * (self.concurrency - 1)
            await self._work((lane.listings if lane.listings and has_room else lane.pages).popleft())
            served += 1
            if served % _YIELD_EVERY == 0:
                await asyncio.sleep(0)
        lane.workers -= 1
