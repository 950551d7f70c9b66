"""Asks a timestamp authority for a token. It is sent one hash. Its address may hold a password, and is never shown."""

import asyncio

import ada_url
import aiohttp
import rfc3161_client

from ijf_crawl import environment
from ijf_crawl.custody.stamps.tokens import BadToken, Token, Trusted, trusted_certificates
from ijf_crawl.display import one_line
from ijf_crawl.errors import IjfError, UsageError

TIMEOUT_SECONDS = 30
_LARGEST_ANSWER = 1_000_000


class NotStamped(IjfError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The timestamp authority in {environment.TSA.name} {cause}. Nothing is lost: the next `pipe stamp` "
            "takes up what has no timestamp yet. If this goes on, check the address."
        )


class Authority:
    def __init__(self, url: str, trusted: Trusted) -> None:
        if not url:
            raise UsageError(f"Set {environment.TSA.name} to the address of an RFC 3161 timestamp authority.")
        if not (url.lower().startswith(("http://", "https://")) and ada_url.check_url(url)):
            raise UsageError(f"{environment.TSA.name} is not an http:// or https:// address. Correct it.")
        self._url, self._trusted = url, trusted

    @classmethod
    def from_environment(cls) -> "Authority":
        return cls(environment.TSA.text(), trusted_certificates())

    def sign(self, hash_list: bytes) -> Token:
        request = rfc3161_client.TimestampRequestBuilder(hash_list, rfc3161_client.HashAlgorithm.SHA256).build()
        try:
            token = Token(asyncio.run(self._post(request.as_bytes())), hash_list)
            if token.nonce != request.nonce:
                raise BadToken("answers another request")
            if self._trusted:
                token.require_signed_by(self._trusted)
        except BadToken as error:
            raise NotStamped(f"answered, but the token {str(error).rstrip('.')}") from error
        except TimeoutError:
            raise NotStamped(f"gave no answer in {TIMEOUT_SECONDS} seconds") from None
        except (aiohttp.ClientError, ValueError) as error:
            # The other errors quote the whole address.
            cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
            raise NotStamped(f"cannot be reached ({one_line(cause)})") from None
        return token

    async def _post(self, request: bytes) -> bytes:
        headers, answer = {"Content-Type": "application/timestamp-query"}, b""
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS), trust_env=True) as session,
            session.post(self._url, data=request, headers=headers, allow_redirects=False) as response,
        ):
            if response.status != 200:
                raise NotStamped(f"answered HTTP {response.status}")
            async for piece in response.content.iter_any():
                if len(answer := answer + piece) > _LARGEST_ANSWER:
                    raise NotStamped(f"sent over {_LARGEST_ANSWER:,} bytes, which is no token")
        return answer
