"""Keeps a page's `document.cookie` in step with the crawl's jar, from which every request gets its cookies."""

import asyncio
import logging
import time
from typing import Any

from ijf_crawl.fetch.cookies import Cookies
from ijf_crawl.fetch.response import Response

log = logging.getLogger(__name__)


class PageCookies:
    def __init__(self, context: Any, jar: Cookies, document: Response) -> None:
        self._context, self._jar, self._document = context, jar, document
        #: Values by name, domain and path, as both sides last had them.
        self._agreed: dict[tuple[str, str, str], str] = {}
        self._offered: dict[tuple[str, str, str], str] = {}
        self._busy = asyncio.Lock()

    async def offer(self) -> None:
        """Shows the page what servers have set."""
        from playwright.async_api import Error

        async with self._busy:
            for cookie in self._jar.all():
                key = cookie.name, cookie.domain, cookie.path
                if cookie.http_only or self._offered.get(key) == cookie.value:
                    continue
                self._offered[key] = cookie.value
                fields = {name: getattr(cookie, name) for name in ("name", "value", "domain", "path", "secure")}
                try:
                    await self._context.add_cookies([fields])
                    self._agreed[key] = cookie.value
                except Error:
                    log.debug("Chromium refuses the cookie %r of %s. It is still sent", cookie.name, cookie.domain)

    async def collect(self) -> None:
        """Takes what the page's scripts have set or deleted, as if the response had carried it."""
        async with self._busy:
            held = {(each["name"], each["domain"], each["path"]): each for each in await self._context.cookies()}
            lines = [_line(key, "", 0, False) for key in self._agreed.keys() - held.keys()]
            for key, cookie in held.items():
                if self._agreed.get(key) != cookie["value"]:
                    age = None if cookie["expires"] < 0 else int(cookie["expires"] - time.time())
                    lines.append(_line(key, cookie["value"], age, cookie["secure"]))
                    self._offered[key] = cookie["value"]
            self._agreed = {key: cookie["value"] for key, cookie in held.items()}
            self._jar.accept(lines)
            self._document.cookies += lines


def _line(key: tuple[str, str, str], value: str, age: int | None, secure: bool) -> tuple[str, str]:
    name, domain, path = key
    attributes = [f"{name}={value}", f"Path={path}", domain.startswith(".") and f"Domain={domain}"]
    attributes += [age is not None and f"Max-Age={age}", secure and "Secure"]
    return f"https://{domain.removeprefix('.')}/", "; ".join(each for each in attributes if each)
