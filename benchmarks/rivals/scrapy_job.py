"""The registry job in Scrapy, with its own JSON Lines feed."""

import math
import os
from collections.abc import Iterator
from typing import Any

import scrapy
from scrapy.crawler import AsyncCrawlerProcess

URL = os.environ["BENCH_URL"]
SETTINGS = {
    "CONCURRENT_REQUESTS": 32,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 32,
    "DOWNLOAD_DELAY": 0,
    "LOG_LEVEL": "WARNING",
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "FEEDS": {"items.jsonl": {"format": "jsonlines", "encoding": "utf-8"}},
}


class Registry(scrapy.Spider):
    name = "registry"
    start_urls = (f"{URL}/list?page=1",)

    def parse(self, response: Any) -> Iterator[Any]:
        if response.url.endswith("=1"):
            for page in range(2, math.ceil(int(response.xpath("//p/text()").get()) / 25) + 1):
                yield scrapy.Request(f"{URL}/list?page={page}")
        for row in response.xpath("//tr"):
            cells = row.root
            rid = cells[0][0].text
            yield {"rid": rid, "label": "row", "name": cells[1].text, "date": cells[2].text, "data": row.get()}
            yield scrapy.Request(URL + cells[0][0].get("href"), self.record, cb_kwargs={"rid": rid})

    def record(self, response: Any, rid: str) -> Iterator[Any]:
        yield {"rid": rid, "label": "record", "data": response.text}


process = AsyncCrawlerProcess(SETTINGS)
process.crawl(Registry)
process.start()
