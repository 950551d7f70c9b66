"""Puts the fetchers together, and picks the one for each request."""

from pathlib import Path

from aiohttp.abc import AbstractResolver

from ijf_crawl.fetch.blocks import block_reason
from ijf_crawl.fetch.browser import BrowserFetcher
from ijf_crawl.fetch.call import Call
from ijf_crawl.fetch.client import Client
from ijf_crawl.fetch.guard import AddressGuard
from ijf_crawl.fetch.http import HttpFetcher
from ijf_crawl.fetch.response import Fault, Fetcher, FetchError, Response
from ijf_crawl.protocol.settings import Settings


class Network:
    def __init__(
        self,
        settings: Settings,
        spill_to: Path,
        fetcher: Fetcher | None = None,
        resolver: AbstractResolver | None = None,
        http: type[HttpFetcher] = HttpFetcher,
    ) -> None:
        guard = AddressGuard(settings.allow_private, resolver)
        self.client = Client(settings, fetcher or http(settings, guard, spill_to), guard)
        self._browser = BrowserFetcher(settings, self.client)

    async def fetch(self, call: Call) -> Response:
        """A failure comes back as a response with a `fault`, so that it is archived like any other."""
        fetcher: Fetcher = self._browser if call.render else self.client
        try:
            response = await fetcher.fetch(call)
        except FetchError as error:
            return Response(call.url, None, fault=error.fault, error=str(error))
        if reason := block_reason(response):
            response.fault, response.error = Fault.BLOCKED, reason
        return response

    async def close(self) -> None:
        await self._browser.close()
        await self.client.close()
