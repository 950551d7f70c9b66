"""The crawl's cookies. They go back to the server exactly as it sent them."""

from collections.abc import Iterable

from aiohttp import CookieJar
from yarl import URL


class Cookies:
    def __init__(self) -> None:
        # Without `unsafe`, a host that is addressed by IP gets none back.
        self._jar = CookieJar(unsafe=True, quote_cookie=False)
        self.any_set = False

    def accept(self, cookies: Iterable[tuple[str, str]], overwrite: bool = True) -> None:
        for url, header in cookies:
            address = URL(url, encoded=True)
            if overwrite or header.partition("=")[0].strip() not in self._jar.filter_cookies(address):
                self._jar.update_cookies_from_headers([header], address)
                self.any_set = True

    def header(self, url: str, own: str = "") -> str:
        """The Cookie header for `url`. The request's `own` cookies win over the jar's."""
        named = {pair.partition("=")[0].strip() for pair in own.split(";")}
        held = self._jar.filter_cookies(URL(url, encoded=True))
        pairs = [f"{name}={morsel.coded_value}" for name, morsel in held.items() if name not in named]
        return "; ".join([*pairs, own] if own else pairs)

    def clear(self) -> None:
        self._jar.clear()
        self.any_set = False
