"""The site that the benchmarks crawl. It is a bare protocol, so that it leaves the cores to the crawlers."""

import asyncio
import json
import random
import sys
from pathlib import Path
from urllib.parse import parse_qsl

PAGE_SIZE = 25
DAY = "2024-03-05"
_PAGE_BYTES = 17_000
_DISTINCT_PAGES = 500
_CSV_ROW_BYTES = 1000


def _markup(dice: random.Random, words: list[str]) -> bytes:
    rows = ""
    while len(rows) < _PAGE_BYTES - 500:
        value = " ".join(dice.choices(words, k=dice.randint(5, 25)))
        rows += f'<tr><th scope="row">{dice.choice(words)}</th><td class="value">{value}</td></tr>\n'
    return rows.encode()


class Site:
    def __init__(self, records: int, latency: float, articles: str | None) -> None:
        dice = random.Random(1)
        self.records, self.latency = records, latency
        self.counts = {"requests": 0, "bodies": 0}
        self._words = ["".join(dice.choices("etaoinsrhldcumfpgé", k=dice.randint(2, 10))) for _ in range(3000)]
        self._tables = [_markup(dice, self._words) for _ in range(_DISTINCT_PAGES)]
        self._articles = [file.read_bytes() for file in sorted(Path(articles).glob("*.html"))] if articles else []

    def answer(self, target: str, is_conditional: bool) -> bytes:
        path, _, query = target.partition("?")
        kind, _, number = path[1:].partition("/")
        head = b"200 OK\r\nContent-Type: text/html; charset=utf-8"
        self.counts["requests"] += kind not in ("counts", "robots.txt")
        if kind == "record" and is_conditional:
            return b"HTTP/1.1 304 Not Modified\r\n\r\n"
        if kind == "record":
            self.counts["bodies"] += 1
            head += b'\r\nETag: "1"'
            table = self._tables[int(number) % _DISTINCT_PAGES]
            body = b"<html><head><title>Record %s</title></head><body><table>%s</table></body></html>"
            body %= (number.encode(), table)
        elif kind == "list":
            body = self._listing(int(dict(parse_qsl(query))["page"]))
        elif kind == "article":
            head, body = b"200 OK\r\nContent-Type: text/html", self._articles[int(number) % len(self._articles)]
        elif kind == "bulk.csv":
            head, body = b"200 OK\r\nContent-Type: text/csv", self._csv()
        elif kind == "counts":
            body = json.dumps(self.counts).encode()
        else:
            head, body = b"404 Not Found", b""
        return b"HTTP/1.1 %s\r\nContent-Length: %d\r\n\r\n%s" % (head, len(body), body)

    def _listing(self, page: int) -> bytes:
        numbers = range((page - 1) * PAGE_SIZE, min(page * PAGE_SIZE, self.records))
        rows = "".join(
            f'<tr><td><a href="/record/{n}">R{n}</a></td><td>Société {self._words[n % 3000]}</td><td>{DAY}</td></tr>'
            for n in numbers
        )
        return f'<html><body><p id="total">{self.records}</p><table>{rows}</table></body></html>'.encode()

    def _csv(self) -> bytes:
        dice = random.Random(2)
        texts = [" ".join(dice.choices(self._words, k=200)).encode()[: _CSV_ROW_BYTES - 20] for _ in range(5000)]
        texts = [text.decode(errors="ignore").encode() for text in texts]
        rows = (b"R%d,%s,%s\n" % (n, DAY.encode(), texts[n % len(texts)]) for n in range(self.records))
        return b"id,date,description\n" + b"".join(rows)


class _Connection(asyncio.Protocol):
    def __init__(self, site: Site) -> None:
        self._site, self._received = site, b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        *requests, self._received = (self._received + data).split(b"\r\n\r\n")
        for request in requests:
            answer = self._site.answer(request.split(b" ", 2)[1].decode(), b"If-None-Match" in request)
            if self._site.latency:
                asyncio.get_running_loop().call_later(self._site.latency, self._transport.write, answer)
            else:
                self._transport.write(answer)


async def _serve(site: Site) -> None:
    server = await asyncio.get_running_loop().create_server(lambda: _Connection(site), "127.0.0.1", 0, backlog=512)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve(Site(**json.loads(sys.argv[1]))))
