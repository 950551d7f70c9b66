"""A chat service on loopback, to which watches deliver."""

import json
import re

from ijf_crawl import api, watches
from support.registry import DAY


class Chat:
    """`taken` has what each path answered with 200."""

    def __init__(self, server):
        self.server, self.taken = server, {}
        server.routes["/*"] = self.take

    def url(self, path="secret-one"):
        return f"json://127.0.0.1:{self.server.port}/{path}"

    def take(self, hit):
        self.taken.setdefault(hit.path[1:], []).append("{title}\n{message}".format(**json.loads(hit.body)))
        return "ok"

    def news(self, path="secret-one"):
        """Runs the watches, and gives what came."""
        assert not watches.run(api.open_root()).failures
        return "\n".join(self.taken.pop(path, []))


def heads(text):
    return re.findall(r"^\w+/\w+ (\S+: \w+)", text, re.MULTILINE)


def put(site, rid, day=DAY, **fields):
    site.add(rid, day)
    site.rows[rid]["fields"] = fields or {"status": "open"}


def watch(chat, name="all", **options):
    return watches.add(api.open_root(), name, **{"words": "open", "to": [chat.url()]} | options)
