"""Notices when a cursor that the server holds may have moved past a page that never arrived."""

from ijf_crawl.engine.model import CursorLost, Task
from ijf_crawl.engine.parsing.reader import ParsedResponse
from ijf_crawl.engine.recording.responses import ReplaySource
from ijf_crawl.store.fetch import Fetch


class CursorWatch:
    def __init__(self, responses: ReplaySource, server_state: bool) -> None:
        self._responses, self._server_state = responses, server_state
        #: For each request, a hash of its last results, and whether those came from an earlier run.
        self._last: dict[str, tuple[int, bool]] = {}
        self._retried: set[str] = set()

    def check(self, task: Task, fetch: Fetch, reading: ParsedResponse, has_total: bool) -> CursorLost | None:
        key, page, is_replayed = task.call.key, reading.results.content(), self._responses.is_replayed(fetch)
        last_page, was_replayed = self._last.get(key, (None, False))
        self._last[key] = page, is_replayed
        if fetch.response.retried:
            self._retried.add(key)
        # A request that was sent twice, and whose answers differ, moves a cursor.
        has_moved_unseen = key in self._retried and page != last_page
        # After a break, the same page again is an ordinary last page, unless a lost session has begun at the top.
        is_resumed_midway = was_replayed and not is_replayed and (page != last_page or self._responses.has_cookies())
        if task.occurrence and (has_moved_unseen or is_resumed_midway):
            return CursorLost("a request for the server's next page was cut off")
        if self._server_state and fetch.response.retried and not has_total:
            return CursorLost("a listing had to be asked for twice")
        return None
