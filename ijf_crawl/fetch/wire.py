"""One open connection, which sends a request and reads its response, then waits for the next. llhttp parses."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

import httptools
from aiohttp.connector import Connection

from ijf_crawl.fetch.body import Body
from ijf_crawl.fetch.call import Call
from ijf_crawl.fetch.deadlines import Deadlines
from ijf_crawl.fetch.message import response_headers
from ijf_crawl.fetch.response import Fault, FetchError, Response
from ijf_crawl.protocol.settings import Settings

IDLE_SECONDS = 15
#: The most that may come with no byte of a body: headers, interim answers, trailers.
_HEAD_BYTES = 1 << 20
_SWITCHING_PROTOCOLS = 101


@dataclass(slots=True)
class _Exchange:
    call: Call
    answer: asyncio.Future[Response]
    response: Response | None = None
    body: Body | None = None
    head_bytes: int = 0
    has_ended: bool = False


class Wire(asyncio.Protocol):
    """Every way in which an exchange can end passes through `_finish` or `_fail`, so none leaves it waiting."""

    def __init__(self, connection: Connection, settings: Settings, deadlines: Deadlines, spill_to: Path) -> None:
        assert connection.transport
        self._connection, self._transport = connection, connection.transport
        self._settings, self._deadlines, self._spill_to = settings, deadlines, spill_to
        self._opener = self._transport.get_protocol()
        self._transport.set_protocol(self)
        self._parser = self._new_parser()
        self._exchange: _Exchange | None = None
        self._fields: list[tuple[bytes, bytes]] = []
        self._may_go_on = False

    @property
    def is_ready(self) -> bool:
        return self._exchange is None and not self._transport.is_closing()

    def send(self, request: bytes, call: Call, seconds: float) -> asyncio.Future[Response]:
        """The answer has `seconds` for all of it, or for a stream, `timeout` for each silence."""
        exchange = self._exchange = _Exchange(call, asyncio.get_running_loop().create_future())
        self._deadlines.set(self, seconds)
        self._transport.write(request)
        return exchange.answer

    def expire(self) -> None:
        self._fail(TimeoutError())

    def data_received(self, data: bytes) -> None:
        if (exchange := self._exchange) is None:
            self._transport.abort()  # Nothing was asked, and this would pass for the next answer.
            return
        if exchange.call.stream:
            self._deadlines.set(self, self._settings.timeout)
        exchange.head_bytes += len(data)
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade:
            exchange.has_ended, self._may_go_on = True, False
        except httptools.HttpParserCallbackError as error:
            self._fail(error.__context__ or error)
            return
        except httptools.HttpParserError as error:
            self._fail(FetchError(Fault.PROTOCOL, str(error)))
            return
        if exchange.has_ended:
            self._finish(exchange)
        elif exchange.head_bytes > _HEAD_BYTES:
            self._fail(FetchError(Fault.PROTOCOL, f"the headers are over {_HEAD_BYTES:,} bytes"))

    def connection_lost(self, exc: Exception | None) -> None:
        self._may_go_on = False
        if exchange := self._exchange:
            # A body of no stated length ends with its connection, but not with a reset.
            if exc is None and exchange.response and _is_open_ended(exchange.response.headers):
                self._finish(exchange)
            else:
                cause = f"the connection was lost ({exc})" if exc else "the server closed the connection"
                self._fail(FetchError(Fault.CONNECTION, cause + (" before the body ended" if exchange.body else "")))
        self._deadlines.lift(self)
        self._opener.connection_lost(exc)
        self._connection.close()

    def on_message_begin(self) -> None:
        self._fields, self._may_go_on = [], False

    def on_header(self, name: bytes, value: bytes) -> None:
        if 0 in value:
            raise FetchError(Fault.PROTOCOL, "a header holds a NUL byte")
        self._fields.append((name, value))

    def on_headers_complete(self) -> None:
        exchange, status = self._exchange, self._parser.get_status_code()
        if exchange is None or exchange.response or (100 <= status < 200 and status != _SWITCHING_PROTOCOLS):
            return
        call, headers = exchange.call, response_headers(self._fields)
        limit = self._settings.max_stream_bytes if call.stream else self._settings.max_bytes
        exchange.response = Response(call.url, status, headers)
        exchange.body = Body(headers.get("content-encoding", ""), limit, self._spill_to)
        if call.method == "HEAD":
            self.on_message_complete()
        elif "content-length" in headers:
            exchange.body.expect(int(headers["content-length"]))

    def on_body(self, chunk: bytes) -> None:
        if (exchange := self._exchange) and exchange.body and not exchange.has_ended:
            exchange.head_bytes = 0
            exchange.body.feed(chunk)
        else:
            self._may_go_on = False

    def on_message_complete(self) -> None:
        if (exchange := self._exchange) and exchange.response and not exchange.has_ended:
            exchange.has_ended, self._may_go_on = True, self._parser.should_keep_alive()

    def _finish(self, exchange: _Exchange) -> None:
        assert exchange.response and exchange.body
        try:
            exchange.response.body, exchange.response.file = exchange.body.finish()
        except (FetchError, OSError) as error:
            self._fail(error)
            return
        self._exchange = None
        if not exchange.answer.cancelled():
            exchange.answer.set_result(exchange.response)
        if exchange.call.method == "HEAD":
            self._parser = self._new_parser()  # The old one waits for a body.
        # A server may answer before it has read the request, whose rest would then begin the next one.
        if self._may_go_on and not (exchange.call.body and self._transport.get_write_buffer_size()):
            self._deadlines.set(self, IDLE_SECONDS)
        else:
            self._transport.abort()

    def _fail(self, error: BaseException) -> None:
        exchange, self._exchange = self._exchange, None
        self._transport.abort()
        if exchange and not exchange.answer.cancelled():
            exchange.answer.set_exception(error)
        if exchange and exchange.body:
            exchange.body.discard()

    def _new_parser(self) -> httptools.HttpResponseParser:
        parser = httptools.HttpResponseParser(self)
        parser.set_dangerous_leniencies(
            lenient_headers=True, lenient_optional_cr_before_lf=True, lenient_spaces_after_chunk_size=True
        )
        return parser


def _is_open_ended(headers: dict[str, str]) -> bool:
    return "content-length" not in headers and "chunked" not in headers.get("transfer-encoding", "").lower()
