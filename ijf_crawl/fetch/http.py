"""One HTTP exchange on aiohttp: no redirect, no retry, no cookie."""

import asyncio
import re
import ssl
import urllib.request
from pathlib import Path
from urllib.parse import quote

import aiohttp
from yarl import URL

from ijf_crawl.errors import UsageError
from ijf_crawl.fetch.body import Body
from ijf_crawl.fetch.call import Call, redacted
from ijf_crawl.fetch.guard import AddressGuard
from ijf_crawl.fetch.response import Fault, FetchError, Response
from ijf_crawl.protocol.settings import Settings

_OPEN_SOCKETS = 256
_HEADER_BYTES = 256 * 1024
_HEADER_LINES = 2000
_CERTIFICATE_EXPIRED = 10
_OP_LEGACY_SERVER_CONNECT = 0x4  # The ssl module names it from Python 3.12.
_COOKIE_CONTROL = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")


class HttpFetcher:
    def __init__(self, settings: Settings, guard: AddressGuard, spill_to: Path) -> None:
        self._settings, self._guard, self._spill_to = settings, guard, spill_to
        self._proxies = {} if settings.stand_in else urllib.request.getproxies()
        # Loading the trusted certificates takes a while, and plain HTTP never needs them.
        self._tls = _tls_context(settings) if settings.ca_file else None
        # Held outside aiohttp, whose own limit would count the wait against the time-out.
        self._sockets = asyncio.Semaphore(max(_OPEN_SOCKETS, settings.concurrency))
        self._whole = aiohttp.ClientTimeout(total=settings.timeout, ceil_threshold=float("inf"))
        self._silence = aiohttp.ClientTimeout(connect=settings.timeout, sock_read=settings.timeout)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, resolver=guard),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            max_line_size=_HEADER_BYTES,
            max_field_size=_HEADER_BYTES,
            max_headers=_HEADER_LINES,
        )
        # aiohttp would repeat a request on a dropped connection by itself, outside the rate limit.
        self._session._retry_connection = False

    async def fetch(self, call: Call) -> Response:
        try:
            async with self._sockets:
                return await self._exchange(call)
        except TimeoutError as error:
            raise FetchError(Fault.TIMEOUT, f"no whole answer in {self._settings.timeout:g} s") from error
        except aiohttp.ClientConnectorCertificateError as error:
            advice = "If you trust its issuer, or an intermediate is missing, name that in ca_file"
            if getattr(error.certificate_error, "verify_code", None) == _CERTIFICATE_EXPIRED:
                advice = "Check this machine's clock, then ask the site's operator to renew it"
            raise FetchError(Fault.TLS, f"{error.certificate_error}. {advice}") from error
        except aiohttp.ClientSSLError as error:
            raise FetchError(Fault.TLS, f"{error.os_error}. For an old server, set legacy_tls") from error
        except aiohttp.ClientHttpProxyError as error:
            raise FetchError(Fault.CONNECTION, f"the proxy answered {error.status}") from error
        except aiohttp.ClientResponseError as error:
            # aiohttp gives these a status of 400, which the server never sent.
            raise FetchError(Fault.PROTOCOL, error.message.partition("\n")[0].rstrip(":")) from error
        except aiohttp.ServerDisconnectedError as error:
            raise FetchError(Fault.CONNECTION, "the server closed the connection") from error
        except aiohttp.ClientError as error:
            message = redacted(f"{type(error).__name__}: {error}")
            if isinstance(error, aiohttp.ClientConnectorError) and _is_dropped_handshake(call, error):
                message += ". If this is an old TLS server, set legacy_tls"
            raise FetchError(Fault.CONNECTION, message) from error
        except ValueError as error:
            raise FetchError(Fault.PROTOCOL, redacted(f"the request cannot be sent: {error}")) from error

    async def close(self) -> None:
        await self._session.close()

    async def _exchange(self, call: Call) -> Response:
        settings, url, headers = self._settings, URL(call.url, encoded=True), call.headers
        if settings.stand_in:
            headers = {**headers, "host": url.raw_authority}
            url = URL(settings.stand_in.rstrip("/") + url.raw_path_qs, encoded=True)
        if self._tls is None and url.scheme == "https":
            self._tls = _tls_context(settings)
        async with self._session.request(
            call.method,
            url,
            headers={name.title(): value for name, value in headers.items()},
            data=call.body,
            skip_auto_headers=None if call.method == "GET" else ["Content-Type"],
            allow_redirects=False,
            proxy=await self._proxy(url) if self._proxies else None,
            ssl=self._tls or True,
            timeout=self._silence if call.stream else self._whole,
        ) as answer:
            response = Response(call.url, answer.status, _headers(answer.raw_headers))
            limit = settings.max_stream_bytes if call.stream else settings.max_bytes
            body = Body(response.headers.get("content-encoding", ""), limit, self._spill_to)
            closing = _closing_of(answer, response.headers)
            try:
                if call.method != "HEAD":
                    body.expect(answer.content_length or 0)
                while chunk := await answer.content.readany():
                    body.feed(chunk)
                if closing and closing.done():
                    closing.result()
                response.body, response.file = body.finish()
            except BaseException:
                body.discard()
                raise
            return response

    async def _proxy(self, url: URL) -> URL | None:
        proxy = self._proxies.get(url.scheme) or self._proxies.get("all")
        if proxy and not urllib.request.proxy_bypass(url.raw_authority):
            address = URL(proxy if "://" in proxy else f"http://{proxy}")
            if address.scheme not in ("http", "https"):
                raise UsageError(f"The proxy is a {address.scheme} one. Set the proxy variables to an HTTP proxy.")
            self._guard.proxies.add(address.raw_host or "")
        elif url.raw_host in self._guard.proxies:
            address = None
        else:
            return None
        await self._guard.check_name(url.raw_host or "", url.port or 0)
        return address


def _closing_of(answer: aiohttp.ClientResponse, headers: dict[str, str]) -> asyncio.Future[None] | None:
    """For a body that ends only when its connection does: aiohttp would take a reset for that end."""
    protocol = answer.connection.protocol if answer.connection else None
    if protocol is None or "content-length" in headers or "transfer-encoding" in headers:
        return None
    if closing := protocol.closed:
        closing.add_done_callback(lambda done: done.cancelled() or done.exception())  # Or asyncio logs it.
    return closing


def _is_dropped_handshake(call: Call, error: aiohttp.ClientConnectorError) -> bool:
    return call.url.startswith("https:") and isinstance(error.os_error, ConnectionResetError)


def _headers(raw: tuple[tuple[bytes, bytes], ...]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for raw_name, raw_value in raw:
        name = raw_name.decode("latin-1").lower()
        if name == "set-cookie" and _COOKIE_CONTROL.search(raw_value):
            continue  # Browsers drop such a cookie and keep the page.
        try:
            value = raw_value.decode()
        except UnicodeDecodeError:
            is_url = name == "location"
            value = quote(raw_value, bytes(range(33, 127))) if is_url else raw_value.decode("latin-1")
        headers[name] = f"{headers[name]}\n{value}" if name in headers else value
    return headers


def _tls_context(settings: Settings) -> ssl.SSLContext:
    context = ssl.create_default_context()
    # Python 3.13 turns on checks of form that browsers do not make, and old certificates fail.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # So that ca_file may hold an intermediate alone.
    if settings.ca_file:
        try:
            context.load_verify_locations(settings.ca_file)
        except OSError as error:
            raise UsageError(f"ca_file {settings.ca_file} is not a readable PEM file: {error}") from error
    if settings.legacy_tls:
        context.options |= _OP_LEGACY_SERVER_CONNECT
        context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
        context.set_ciphers("DEFAULT:@SECLEVEL=0")
    return context
