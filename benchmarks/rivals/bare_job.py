"""The floor: aiohttp and lxml, with no checks, storing nothing."""

import asyncio
import math
import os

import aiohttp
from lxml import etree

URL = os.environ["BENCH_URL"]


async def main() -> None:
    queue: asyncio.Queue[str] = asyncio.Queue()
    records = 0

    async def work() -> None:
        nonlocal records
        while True:
            path = await queue.get()
            async with session.get(URL + path) as response:
                page = await response.text()
            if path.startswith("/list"):
                tree = etree.HTML(page)
                for link in tree.iter("a"):
                    queue.put_nowait(str(link.get("href")))
                if path.endswith("=1"):
                    for number in range(2, math.ceil(int(tree.findtext(".//p") or 0) / 25) + 1):
                        queue.put_nowait(f"/list?page={number}")
            else:
                records += 1
            queue.task_done()

    async with aiohttp.ClientSession() as session:
        workers = [asyncio.create_task(work()) for _ in range(32)]
        queue.put_nowait("/list?page=1")
        await queue.join()
        for worker in workers:
            worker.cancel()
    print(records)


asyncio.run(main())
