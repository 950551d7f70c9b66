"""`pipe demo`: the whole product on a fictional registry."""

import os
from datetime import timedelta

import click

from ijf_crawl.cli.asking import print_change, print_stats, warehouse
from ijf_crawl.cli.output import say

SOURCE = "tst/demo"
_NEXT = """Try next:
  pipe sql "SELECT rid, lobbyist, client, subject FROM tst_demo"
  pipe search erabliere
  pipe report
  dagster dev -m ijf_crawl.definitions      (in a checkout: make dev)
"""


@click.command()
def demo() -> None:
    """Materialize a week of a fictional registry through Dagster, offline."""
    from ijf_crawl import api
    from ijf_crawl.engine import plan
    from ijf_crawl.loading import loader, sources
    from ijf_crawl.orchestration.launch import materialize
    from ijf_crawl.warehouse import export, questions

    crawler = loader.describe(sources.find(SOURCE))
    last = plan.local_now(crawler).date() - timedelta(1)
    first = last - timedelta(6)
    say(f"Materializing {first} to {last} of {SOURCE}, a fictional registry, through Dagster.", err=True)
    materialize(SOURCE, first, last)

    say("The registry now edits one record and withdraws another. Crawling that week twice more.", err=True)
    weekday = last - timedelta(max(0, last.weekday() - 4))
    os.environ[crawler.module.registry.TAMPERED_DAY] = weekday.isoformat()
    for _ in range(2):
        say(api.crawl(SOURCE, first, last), err=True)

    with warehouse() as connection:
        say("\nWhat changed at the source:")
        changes = questions.changes(connection, SOURCE, None, ("changed", "missing", "removed"))
        for row in reversed(list(export.rows(changes.limit(3)))):
            print_change(row)
        say(f"\n{_NEXT}")
        print_stats(next(export.rows(questions.stats(connection, SOURCE))))
