"""The rules of one origin's robots.txt, by RFC 9309."""

import re

from protego import Protego

from ijf_crawl.fetch.response import Fault, FetchError

# The RFC asks that at least 500 KiB be read.
_PARSED_BYTES = 1 << 20
_AGENT_LINE = re.compile(r"\s*user[- ]?agent\b\s*:?\s*(\*(?![\w-])|\*?[\w-]*).*", re.IGNORECASE)
_US = "us"


class Robots:
    def __init__(self, body: bytes, user_agent: str, unreachable: str | None = None) -> None:
        # "Mozilla/5.0 (compatible; newsbot/2.0)" is newsbot.
        token = re.search(r"compatible; *([\w-]+)", user_agent) or re.search(r"([\w-]+)", user_agent)
        self._agent = token[1] if token else user_agent
        self._unreachable = unreachable
        # Half a line would be another rule, so the last is dropped if the file is cut.
        lines = body[:_PARSED_BYTES].splitlines()[: -1 if len(body) > _PARSED_BYTES else None]
        text = b"\n".join(lines).decode("utf-8-sig", "replace")
        self._rules = Protego.parse("\n".join(map(self._exact, text.split("\n")))) if text.strip() else None

    @property
    def crawl_delay(self) -> float:
        return (self._rules and self._rules.crawl_delay(_US)) or 0.0

    def allows(self, url: str) -> bool:
        return self._rules is None or self._rules.can_fetch(url, _US)

    def check(self, url: str) -> None:
        if self._unreachable:
            raise FetchError(Fault.NO_ROBOTS, f"{self._unreachable}, so nothing there may be fetched")
        if not self.allows(url):
            raise FetchError(Fault.DISALLOWED, f"robots.txt disallows this URL for {self._agent}")

    def _exact(self, line: str) -> str:
        """Protego would give newsbot the group `news`, and not the group `newsbot/2.0`."""
        if not (match := _AGENT_LINE.match(line)):
            return line
        name = "*" if match[1] == "*" else _US if match[1].lstrip("*").lower() == self._agent.lower() else "other"
        return f"user-agent: {name}"
