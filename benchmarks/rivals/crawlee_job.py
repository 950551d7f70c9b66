"""The registry job in Crawlee, at its fastest: the queue in memory, and pages that it does not parse.

With the argument `parsel` it is the crawler that parses each page; with `disk`, the queue is Crawlee's default one.
"""

import asyncio
import json
import math
import os
import sys
from typing import Any

from crawlee import ConcurrencySettings, Request
from crawlee.crawlers import HttpCrawler, ParselCrawler
from crawlee.storage_clients import MemoryStorageClient
from lxml import etree

URL = os.environ["BENCH_URL"]
os.environ["CRAWLEE_LOG_LEVEL"] = "WARNING"


async def main() -> None:
    async def handle(context: Any) -> None:
        page = (await context.http_response.read()).decode()
        if rid := context.request.user_data.get("rid"):
            print(json.dumps({"rid": rid, "label": "record", "data": page}), file=items)
            return
        tree: Any = etree.HTML(page)
        last = math.ceil(int(tree.findtext(".//p")) / 25) if context.request.url.endswith("=1") else 0
        requests = [Request.from_url(f"{URL}/list?page={number}") for number in range(2, last + 1)]
        for row in tree.iter("tr"):
            link, markup = row[0][0], etree.tostring(row, encoding="unicode")
            item = {"rid": link.text, "label": "row", "name": row[1].text, "date": row[2].text, "data": markup}
            print(json.dumps(item), file=items)
            requests.append(Request.from_url(URL + link.get("href"), user_data={"rid": link.text}))
        await context.add_requests(requests)

    crawler = (ParselCrawler if "parsel" in sys.argv else HttpCrawler)(
        request_handler=handle,
        concurrency_settings=ConcurrencySettings(min_concurrency=32, desired_concurrency=32, max_concurrency=32),
        storage_client=None if "disk" in sys.argv else MemoryStorageClient(),
    )
    with open("items.jsonl", "w") as items:
        await crawler.run([f"{URL}/list?page=1"])


asyncio.run(main())
