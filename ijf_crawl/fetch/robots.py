"""The rules of one origin's robots.txt, by RFC 9309."""

import re

from protego import Protego

from ijf_crawl.fetch.response import Fault, FetchError

# The RFC asks that at least 500 KiB be read.
_PARSED_BYTES = 1 << 20


class Robots:
    def __init__(self, body: bytes, user_agent: str, unreachable: str | None = None) -> None:
        text = body[:_PARSED_BYTES].decode("utf-8-sig", "replace")
        self._rules = Protego.parse(text) if text.strip() else None
        # "Mozilla/5.0 (compatible; newsbot/2.0)" is newsbot.
        token = re.search(r"compatible; *([\w-]+)", user_agent) or re.search(r"([\w-]+)", user_agent)
        self._agent = token[1] if token else user_agent
        self._unreachable = unreachable

    @property
    def crawl_delay(self) -> float:
        return (self._rules and self._rules.crawl_delay(self._agent)) or 0.0

    def allows(self, url: str) -> bool:
        return self._rules is None or self._rules.can_fetch(url, self._agent)

    def check(self, url: str) -> None:
        if self._unreachable:
            raise FetchError(Fault.NO_ROBOTS, f"{self._unreachable}, so nothing there may be fetched")
        if not self.allows(url):
            raise FetchError(Fault.DISALLOWED, f"robots.txt disallows this URL for {self._agent}")
