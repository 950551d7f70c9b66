"""One page in the browser: answers its requests through `Client`, and notes any that could leave it short of rows."""

import asyncio
import json
import logging
import re
from typing import Any
from urllib.parse import urlsplit

from ijf_crawl.errors import IjfError
from ijf_crawl.fetch.blocks import block_reason
from ijf_crawl.fetch.call import Call, prepare
from ijf_crawl.fetch.client import Client
from ijf_crawl.fetch.decode import decoded, encoding_of
from ijf_crawl.fetch.page_cookies import PageCookies
from ijf_crawl.fetch.response import GONE, Fault, FetchError, Response
from ijf_crawl.protocol.secrets import redacted
from ijf_crawl.protocol.settings import Settings
from ijf_crawl.protocol.tree import Render, Request

log = logging.getLogger(__name__)

#: The page's clock stops while it waits for us, so this is what ends one that polls for ever.
MOST_REQUESTS = 200
_CACHED_SCRIPTS = 200
_DATA = ("xhr", "fetch")
_NEEDED = ("document", "script", *_DATA)
_OUR_HEADERS = re.compile(":.*|accept-encoding|content-(encoding|length|disposition)|transfer-encoding|host|cookie")
_CONTROL = re.compile("[\x00-\x1f\x7f]")


class Tab:
    def __init__(
        self, settings: Settings, client: Client, scripts: dict[str, Response], document: Response, render: Render
    ) -> None:
        self.failure: FetchError | None = None
        self._settings, self._client, self._scripts = settings, client, scripts
        self._document, self._render = document, render
        #: A document that has been fetched, and that the browser is about to ask for.
        self._arrived: Response | None = document
        self._deadline: asyncio.Timeout | None = None
        self._seconds_left = settings.timeout
        self._fetching: set[asyncio.Task[Response]] = set()
        self._requests = 0

    async def show(self, context: Any) -> tuple[str, bytes]:
        """The page's URL and HTML, once it is ready."""
        self._cookies = PageCookies(context, self._client.cookies, self._document)
        page = await context.new_page()
        await page.route("**/*", self._route)
        try:
            async with asyncio.timeout(self._seconds_left) as self._deadline:
                await page.goto(self._document.url, wait_until="commit", timeout=0)
                await page.wait_for_load_state(self._render.wait_until, timeout=0)
                if self._render.wait_for:
                    await page.wait_for_selector(self._render.wait_for, state="attached", timeout=0)
                html = await page.content()
                await self._cookies.collect()
                return page.url.partition("#")[0], html.encode(errors="replace")
        finally:
            self._deadline = None
            for task in self._fetching:
                task.cancel()

    async def _route(self, route: Any) -> None:
        """Playwright would only log an exception, and leave the request waiting."""
        from playwright.async_api import Error

        try:
            await self._answer(route)
        except Error as error:
            self._fail(Fault.RENDER, redacted(error.message.splitlines()[0]))
        except IjfError as error:
            self._fail(Fault.RENDER, str(error))

    async def _answer(self, route: Any) -> None:
        request = route.request
        if request.resource_type == "stylesheet":  # Some applications do not start if theirs fails.
            await route.fulfill(content_type="text/css", body="")
            return
        try:
            response = await self._response(request) if request.resource_type in _NEEDED else None
            answer = response and self._for_browser(request, response)
        except (FetchError, ValueError) as error:
            self._note(request, error.fault if isinstance(error, FetchError) else Fault.RENDER, str(error))
            answer = None
        if answer:
            await self._cookies.offer()
        await (route.fulfill(**answer) if answer else route.abort())

    async def _response(self, request: Any) -> Response | None:
        if request.is_navigation_request() and (arrived := self._arrived):
            self._arrived = None
            return arrived
        if request.resource_type == "script" and request.url in self._scripts:
            return self._scripts[request.url]
        self._requests += 1
        if self._requests > MOST_REQUESTS:
            self._fail(Fault.RENDER, f"the page made over {MOST_REQUESTS} requests. Wait for a selector instead")
        await self._cookies.collect()
        headers = _theirs(await request.all_headers())
        if self.failure or self._deadline is None:
            return None
        response = await self._off_the_clock(
            prepare(Request(request.method, request.url, data=request.post_data_buffer, headers=headers))
        )
        self._document.cookies += response.cookies
        if reason := block_reason(response):
            raise FetchError(Fault.BLOCKED, reason)
        is_dead_link = response.status in GONE and request.resource_type not in _DATA and not _is_main(request)
        if not response.ok and not is_dead_link:
            self._note(request, Fault.RENDER, f"HTTP {response.status}")
        elif request.resource_type == "script" and len(self._scripts) < _CACHED_SCRIPTS:
            self._scripts[request.url] = response
        return response

    async def _off_the_clock(self, call: Call) -> Response:
        """Waiting for the rate limit is not the page's time, and each attempt has a time-out of its own."""
        loop = asyncio.get_running_loop()
        task = loop.create_task(self._client.fetch(call))
        if self._deadline and not self._deadline.expired() and (when := self._deadline.when()) is not None:
            self._seconds_left = when - loop.time()
            self._deadline.reschedule(None)
        self._fetching.add(task)
        try:
            await asyncio.wait([task])
        finally:
            self._fetching.discard(task)
        if not (self._fetching or self.failure):
            self._end_in(self._seconds_left)
        if task.cancelled():
            raise FetchError(Fault.RENDER, "the page was closed")
        return task.result()

    def _for_browser(self, request: Any, response: Response) -> dict[str, Any]:
        if response.redirects and response is not self._document and _is_main(request):
            # Playwright does not route the next hop of a redirect, and links must resolve against the last.
            self._arrived, response.redirects = response, []
            return {
                "content_type": "text/html",
                "body": f"<script>location.replace({json.dumps(response.url)})</script>",
            }
        headers, body = dict(response.headers), response.content()
        kind, settings = response.headers.get("content-type", "text/html"), self._settings
        if request.resource_type == "document" and "html" in kind.lower():
            # Chromium knows nothing of the crawler's override, and never guesses UTF-8.
            if settings.encoding and isinstance(
                text := decoded(body, kind, settings.max_bytes, settings.encoding), str
            ):
                body, kind = text.encode(), "text/html; charset=utf-8"
            is_utf8 = encoding_of(body, kind) == "utf-8"
            headers["content-type"] = kind.partition(";")[0].partition("\n")[0] + "; charset=utf-8" if is_utf8 else kind
        return {"status": response.status, "headers": _theirs(headers), "body": body}

    def _note(self, request: Any, fault: Fault, message: str) -> None:
        message = f"the page needs {redacted(request.url)}: {message}"
        is_own_site = urlsplit(request.url).hostname == urlsplit(self._document.url).hostname
        # Another site's script, frame or beacon is usually a tracker. Its data may be the rows, unless a
        # selector will show that they came.
        is_query = request.method == "GET" or "json" in request.headers.get("content-type", "")
        may_be_rows = request.resource_type in _DATA and is_query and not self._render.wait_for
        if _is_main(request) or (is_own_site and fault is Fault.BLOCKED):
            self._fail(fault if fault in (Fault.BLOCKED, Fault.REFUSED, Fault.DISALLOWED) else Fault.RENDER, message)
        elif is_own_site or may_be_rows:
            self._fail(Fault.RENDER, message)
        else:
            log.debug("Going on, though %s", message)

    def _fail(self, fault: Fault, message: str) -> None:
        if self._deadline:  # Otherwise the page has been read already.
            self.failure = self.failure or FetchError(fault, message)
            self._end_in(0)

    def _end_in(self, seconds: float) -> None:
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(asyncio.get_running_loop().time() + seconds)


def _is_main(request: Any) -> bool:
    return bool(request.is_navigation_request()) and request.frame.parent_frame is None


def _theirs(headers: dict[str, str]) -> dict[str, str]:
    return {
        name: _CONTROL.sub("", value.replace("\n", ", "))
        for name, value in headers.items()
        if not _OUR_HEADERS.fullmatch(name)
    }
