"""Reads only the start of a large download. It is for checking a site, and never for a crawl that is kept."""

import asyncio
import dataclasses
import re
from typing import Any

import aiohttp

from ijf_crawl.fetch.body import Body
from ijf_crawl.fetch.call import Call
from ijf_crawl.fetch.http import HttpFetcher, response_headers
from ijf_crawl.fetch.response import Fault, Response

PREVIEW_BYTES = 2_000_000
#: Marks a response whose body is only the first rows of its file.
CUT_HEADER = "x-ijf-first-rows"

# A zip, gzip, workbook, PDF, JSON or XML file cannot be read without its end.
_NEEDS_ITS_END = re.compile(rb"PK\x03\x04|\x1f\x8b|\xd0\xcf|%PDF|(\xef\xbb\xbf)?\s*[<{\[]")


class PreviewFetcher(HttpFetcher):
    """A large file that is no delimited text comes back with its status, no body and `Fault.TOO_LARGE`."""

    async def fetch(self, call: Call) -> Response:
        plain = {"accept-encoding": "identity"} if call.stream else {}
        return await super().fetch(dataclasses.replace(call, headers=call.headers | plain))

    async def _receive(
        self, call: Call, answer: aiohttp.ClientResponse, deadline: asyncio.Timeout, *more: Any
    ) -> Response:
        if not (call.stream and answer.status == 200):
            return await super()._receive(call, answer, deadline, *more)
        response, start = Response(call.url, answer.status, response_headers(answer)), bytearray()
        codings = response.headers.get("content-encoding", "")
        async for chunk in answer.content.iter_any():
            start += chunk
            if len(start) > PREVIEW_BYTES:
                break
        else:
            with Body(codings, self._settings.max_stream_bytes, self._spill_to) as body:
                body.feed(bytes(start))
                response.body, response.file = body.finish()
            return response
        if codings in ("", "identity") and (rows := _whole_rows(bytes(start[:PREVIEW_BYTES]))):
            response.body, response.headers[CUT_HEADER] = rows, "true"
        else:
            response.fault, response.error = Fault.TOO_LARGE, "the file is served, and is too large to check"
        return response


def _whole_rows(start: bytes) -> bytes:
    """Up to the last line that ends outside a quotation. Empty unless it is text in an encoding like ASCII."""
    if _NEEDS_ITS_END.match(start) or b"\0" in start[:1000]:
        return b""
    end = length = quotes = 0
    for line in start.splitlines(keepends=True)[:-1]:
        length, quotes = length + len(line), quotes + line.count(b'"')
        end = end if quotes % 2 else length
    return start[:end]
