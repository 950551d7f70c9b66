"""Renders pages in Chromium. It has no network of its own: each of its requests goes through `Client`."""

import asyncio
import os
import shutil
from typing import Any

from ijf_crawl import environment
from ijf_crawl.errors import IjfError
from ijf_crawl.fetch.blocks import block_reason
from ijf_crawl.fetch.call import Call
from ijf_crawl.fetch.client import Client
from ijf_crawl.fetch.decode import decoded
from ijf_crawl.fetch.response import Fault, FetchError, Response
from ijf_crawl.fetch.tab import Tab
from ijf_crawl.protocol.secrets import redacted
from ijf_crawl.protocol.settings import Settings
from ijf_crawl.protocol.tree import Render

_ON_PATH = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_ARGUMENTS = [
    # Whatever is not routed (WebSockets, prefetches, WebRTC) finds no host, by name or by number.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    # Chromium reads the first of these, and its headless shell the second.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
]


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


async def _launch(playwright: Any, path: str) -> Any:
    from playwright.async_api import Error

    # Chromium refuses to run as root with its sandbox.
    is_sandboxed = environment.BROWSER_SANDBOX.is_on() and not _is_root()
    try:
        return await playwright.chromium.launch(executable_path=path, args=_ARGUMENTS, chromium_sandbox=is_sandboxed)
    except Error as error:
        cause = error.message.splitlines()[0]
        if not is_sandboxed:
            raise NoBrowser(f"{path} did not start ({cause})") from error
        raise IjfError(
            f"{path} did not start in its sandbox ({cause}). The sandbox needs user namespaces, which containers and "
            "some systems deny. Allow them, or install your system's chromium with its sandbox. To render pages "
            f"without that protection, set {environment.BROWSER_SANDBOX.name}=off."
        ) from error


def _is_root() -> bool:
    return os.geteuid() == 0


class BrowserFetcher:
    def __init__(self, settings: Settings, client: Client) -> None:
        self._settings, self._client = settings, client
        self._playwright: Any = None
        self._browser: Any = None
        self._starting = asyncio.Lock()
        self._scripts: dict[str, Response] = {}

    async def fetch(self, call: Call) -> Response:
        await self._start()
        response = await self._client.fetch(call)
        # A challenge is reported as it came. Running its script would be working around it.
        if response.ok and self._is_page(response) and not block_reason(response):
            await self._render(response, call.render or Render())
        return response

    async def close(self) -> None:
        if self._playwright:
            await self._playwright.stop()
        self._playwright = None

    def _is_page(self, response: Response) -> bool:
        if "content-type" in response.headers:
            return "html" in response.headers["content-type"].lower() and bool(response.body or response.file)
        text = decoded(response.content(), "", self._settings.max_bytes)
        return isinstance(text, str) and text.lstrip().startswith("<") and not text.startswith("<?xml")

    async def _start(self) -> None:
        async with self._starting:
            if self._browser is None or not self._browser.is_connected():
                await self.close()
                self._playwright, path = await start_playwright()
                self._browser = await _launch(self._playwright, path)

    async def _render(self, response: Response, render: Render) -> None:
        from playwright.async_api import Error

        tab = Tab(self._settings, self._client, self._scripts, response, render)
        try:
            # A context for each page, so that pages share nothing but the crawl's own cookies.
            async with await self._browser.new_context(
                user_agent=self._client.user_agent, service_workers="block", accept_downloads=False
            ) as context:
                url, html = await tab.show(context)
        except TimeoutError as error:
            awaited = f"{render.wait_for or render.wait_until!r} in {self._settings.timeout:g} s"
            raise tab.failure or FetchError(Fault.TIMEOUT, f"the page did not reach {awaited}") from error
        except Error as error:
            raise tab.failure or FetchError(Fault.RENDER, redacted(error.message.splitlines()[0])) from error
        if tab.failure:
            raise tab.failure
        if len(html) > self._settings.max_bytes:
            raise FetchError(Fault.TOO_LARGE, "the rendered page is over max_bytes")
        response.url, response.body, response.file, response.rendered = url, html, None, True
        response.headers["content-type"] = "text/html; charset=utf-8"
