"""How many requests a run may send under `max_requests`, such that a crawl with any limit gets to its end."""

import math

from ijf_crawl.store.checkpoint import Checkpoint
from ijf_crawl.store.fetch import Role


class Budget:
    def __init__(self, max_requests: int | None, checkpoint: Checkpoint) -> None:
        self._max_requests, self._checkpoint = max_requests, checkpoint
        self.spent, self._furthest, self._factor = 0, -1, 1

    @property
    def left(self) -> float:
        return (self._max_requests or math.inf) * self._factor - self.spent

    def cost(self, role: Role) -> int:
        """Listings that are asked for again are free, or a small limit could never get past them."""
        if not self._max_requests or role is Role.PAGE:
            return 1
        listings, this_pass = self._checkpoint.listings, self._checkpoint.walk
        return int(listings[this_pass] >= max((listings[earlier] for earlier in range(this_pass)), default=0))

    def note_stop(self, reached: int) -> None:
        """A record's pages must come from one run, so the limit doubles until a pass gets further than any before."""
        self._factor = 1 if reached > self._furthest else 2 * self._factor
        self._furthest = max(self._furthest, reached)
