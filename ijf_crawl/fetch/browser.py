"""Renders pages in Chromium. It has no network of its own: each of its requests goes through `Client`."""

import asyncio
import os
import shutil
from typing import Any
from urllib.parse import urlsplit

from ijf_crawl import environment
from ijf_crawl.errors import IjfError
from ijf_crawl.fetch.blocks import block_reason
from ijf_crawl.fetch.call import Call, prepare, redacted
from ijf_crawl.fetch.client import Client
from ijf_crawl.fetch.response import GONE, Fault, FetchError, Response
from ijf_crawl.protocol.settings import Settings
from ijf_crawl.protocol.tree import Render, Request

_ON_PATH = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_ARGUMENTS = [
    # Whatever is not routed (WebSockets, prefetches, WebRTC) finds no host, by name or by number.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
]
_NEEDED = ("document", "script", "xhr", "fetch")
_OUR_HEADERS = ("accept-encoding", "content-encoding", "content-length", "transfer-encoding", "host")
_CACHED_SCRIPTS = 200


class NoBrowser(IjfError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"A browser is needed, but {cause}. Run `pip install playwright` and `playwright install "
            f"chromium`, or install your system's chromium, or name one in {environment.BROWSER.name}."
        )


async def start_playwright() -> tuple[Any, str]:
    """Gives a running Playwright and the path of a Chromium, or raises `NoBrowser`."""
    try:
        from playwright.async_api import async_playwright
    except ImportError as error:
        raise NoBrowser("Playwright is not installed") from error
    playwright = await async_playwright().start()
    chosen = environment.BROWSER.text()
    for name in [chosen] if chosen else [playwright.chromium.executable_path, *_ON_PATH]:
        if path := shutil.which(os.path.expanduser(name)):
            return playwright, path
    await playwright.stop()
    raise NoBrowser(f"{chosen} cannot be run" if chosen else "no Chromium was found")


async def find_chromium() -> str:
    playwright, path = await start_playwright()
    await playwright.stop()
    return path


class BrowserFetcher:
    def __init__(self, settings: Settings, client: Client) -> None:
        self._settings, self._client = settings, client
        self._playwright: Any = None
        self._context: Any = None
        self._starting = asyncio.Lock()
        self._scripts: dict[str, Response] = {}

    async def fetch(self, call: Call) -> Response:
        await self._start()
        response = await self._client.fetch(call)
        # A challenge is reported as it came. Running its script would be working around it.
        if response.ok and "html" in response.headers.get("content-type", "") and not block_reason(response):
            await self._render(response, call.render or Render())
        return response

    async def close(self) -> None:
        if self._playwright:
            await self._playwright.stop()

    async def _start(self) -> None:
        async with self._starting:
            if self._context is None or not self._context.browser.is_connected():
                await self.close()
                self._playwright, path = await start_playwright()
                from playwright.async_api import Error

                try:
                    browser = await self._playwright.chromium.launch(executable_path=path, args=_ARGUMENTS)
                except Error as error:
                    raise NoBrowser(f"{path} did not start ({error.message.splitlines()[0]})") from error
                self._context = await browser.new_context(
                    user_agent=self._client.user_agent, service_workers="block", accept_downloads=False
                )

    async def _render(self, response: Response, render: Render) -> None:
        from playwright.async_api import Error

        tab = _Tab(self._client, self._scripts, response)
        page = await self._context.new_page()
        try:
            async with asyncio.timeout(self._settings.timeout) as deadline:
                tab.deadline = deadline
                await page.route("**/*", tab.answer)
                await page.goto(response.url, wait_until=render.wait_until, timeout=0)
                if render.wait_for:
                    await page.wait_for_selector(render.wait_for, state="attached", timeout=0)
                html = (await page.content()).encode(errors="replace")
                url = page.url.partition("#")[0]
        except TimeoutError as error:
            awaited = render.wait_for or render.wait_until
            raise tab.failure or FetchError(Fault.TIMEOUT, f"the page never reached {awaited!r}") from error
        except Error as error:
            raise tab.failure or FetchError(Fault.RENDER, redacted(error.message.splitlines()[0])) from error
        finally:
            tab.deadline = None
            await page.unroute_all(behavior="ignoreErrors")
            await page.close()
        if tab.failure:
            raise tab.failure
        if len(html) > self._settings.max_bytes:
            raise FetchError(Fault.TOO_LARGE, "the rendered page is over max_bytes")
        response.url, response.body, response.file, response.rendered = url, html, None, True
        response.headers["content-type"] = "text/html; charset=utf-8"


class _Tab:
    """Answers the requests of one page, and notes any failure that could leave the page short of rows."""

    def __init__(self, client: Client, scripts: dict[str, Response], document: Response) -> None:
        self.failure: FetchError | None = None
        self.deadline: asyncio.Timeout | None = None
        self._client, self._scripts, self._document = client, scripts, document
        self._opened = False

    async def answer(self, route: Any) -> None:
        request = route.request
        if request.resource_type not in _NEEDED:
            await route.abort()
            return
        try:
            response = await self._response(request) if self._opened else self._document
        except (FetchError, ValueError) as error:
            self._note(request, error.fault if isinstance(error, FetchError) else Fault.RENDER, str(error))
            await route.abort()
            return
        self._opened = True
        headers = {name: value for name, value in response.headers.items() if name not in _OUR_HEADERS}
        if cookies := [line for url, line in response.cookies if url == response.url]:
            headers["set-cookie"] = "\n".join(cookies)
        await route.fulfill(status=response.status, headers=headers, body=response.content())

    async def _response(self, request: Any) -> Response:
        if request.url in self._scripts:
            return self._scripts[request.url]
        sent = await request.all_headers()
        headers = {name: value for name, value in sent.items() if name not in _OUR_HEADERS and name[0] != ":"}
        call = prepare(Request(request.method, request.url, data=request.post_data_buffer, headers=headers))
        response = await self._client.fetch(call)
        self._document.cookies += response.cookies
        if reason := block_reason(response):
            raise FetchError(Fault.BLOCKED, reason)
        if not response.ok and not (request.resource_type == "script" and response.status in GONE):
            self._note(request, Fault.RENDER, f"HTTP {response.status}")
        elif request.resource_type == "script" and len(self._scripts) < _CACHED_SCRIPTS:
            self._scripts[request.url] = response
        return response

    def _note(self, request: Any, fault: Fault, message: str) -> None:
        is_own_site = urlsplit(request.url).hostname == urlsplit(self._document.url).hostname
        # Another site's script or frame is usually a tracker. Data from anywhere may be the rows.
        is_data = request.resource_type in ("xhr", "fetch") and request.method == "GET"
        if self.failure is None and (is_own_site or (is_data and fault is not Fault.REFUSED)):
            fault = fault if fault is Fault.BLOCKED else Fault.RENDER
            self.failure = FetchError(fault, f"the page needs {redacted(request.url)}: {message}")
            if self.deadline and not self.deadline.expired():
                self.deadline.reschedule(0)
