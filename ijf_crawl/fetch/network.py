"""Puts the fetchers together, and picks the one for each request."""

import asyncio
import dataclasses
from pathlib import Path
from tempfile import TemporaryDirectory

from aiohttp.abc import AbstractResolver

from ijf_crawl.fetch.blocks import block_reason
from ijf_crawl.fetch.browser import BrowserFetcher
from ijf_crawl.fetch.call import Call
from ijf_crawl.fetch.client import Client
from ijf_crawl.fetch.guard import AddressGuard
from ijf_crawl.fetch.headers import retry_after
from ijf_crawl.fetch.http import HttpFetcher
from ijf_crawl.fetch.parts import Parts
from ijf_crawl.fetch.response import Fault, Fetcher, FetchError, Response
from ijf_crawl.fetch.transfer import Transfer
from ijf_crawl.protocol.settings import Settings

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0
# A 202 with more to say than this is a page under an odd status.
_LONGEST_NOTICE = 1024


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
        self._max_wait, self._spill_to = settings.max_wait, spill_to
        self._browser = BrowserFetcher(settings, self.client)

    async def fetch(self, call: Call) -> Response:
        """A failure comes back as a response with a `fault`, so that it is archived like any other."""
        if call.stream and not call.transfer:  # With no data root, a download still resumes until this call ends.
            with TemporaryDirectory(dir=self._spill_to) as folder:
                async with Transfer(Parts(Path(folder), self._spill_to), call.key, is_stream=True) as transfer:
                    return await self.fetch(dataclasses.replace(call, transfer=transfer))
        waited, pause = 0.0, _FIRST_PAUSE
        while _is_being_prepared(call, response := await self._fetch(call)):
            wait = max(retry_after(response.headers), min(pause, self._max_wait - waited))
            if wait <= 0 or waited + wait > self._max_wait:
                response.fault = Fault.NOT_READY
                response.error = (
                    f"the site was still preparing its answer (HTTP 202) after {waited:,.0f} s. "
                    "Run the crawl again later, or raise --max-wait"
                )
                break
            await asyncio.sleep(wait)
            waited, pause = waited + wait, min(2 * pause, _LONGEST_PAUSE)
        response.retried |= waited > 0
        return response

    async def _fetch(self, call: Call) -> Response:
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


def _is_being_prepared(call: Call, response: Response) -> bool:
    """Socrata answers a slow query with 202, and with the rows when it is asked again. To a POST, 202 is the answer."""
    if response.status != 202 or response.fault or response.file or response.rendered or call.method != "GET":
        return False
    return len(response.body) <= _LONGEST_NOTICE or bool(
        response.headers.keys() & {"retry-after", "x-socrata-requestid"}
    )
