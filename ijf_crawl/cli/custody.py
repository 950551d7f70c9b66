"""Commands that check the archive, and that remove a record from it."""

import re
from datetime import UTC, datetime, time
from functools import partial
from typing import TYPE_CHECKING

import click

from ijf_crawl.cli.output import say
from ijf_crawl.display import counted, one_line
from ijf_crawl.errors import IjfError, UsageError, suggestion

if TYPE_CHECKING:
    from ijf_crawl.custody.verify import Sealed
    from ijf_crawl.store.archive import Archive

_LODGED = re.compile(r"(\d{4}-\d\d-\d\dT[\d:.]+)Z/([0-9a-f]{64})")


@click.command()
@click.argument("what", nargs=-1, metavar="[DB S]")
@click.option("--as-of", metavar="DATE", help="Give the digest of the crawls complete by the end of this day (UTC).")
@click.option("--digest", "lodged", metavar="DIGEST", help="Check a digest that this command printed earlier.")
def verify(what: tuple[str, ...], as_of: str | None, lodged: str | None) -> None:
    """Check every stored body, page and file, and print a digest of the archive."""
    from ijf_crawl.custody.verify import Verification

    moment, expected = _moment_and_digest(as_of, lodged)
    tell = partial(say, err=True)
    done = [Verification(archive, tell, tell).run() for archive in _archives("/".join(what))]
    if faults := sum(len(each.faults) for each in done):
        raise IjfError(f"The archive has {counted(faults, 'fault')}. Restore what is named above from a backup.")
    totals = {"crawl": "crawls", "response": "fetches", "page": "pages"}
    checked = [counted(sum(getattr(each, name) for each in done), noun) for noun, name in totals.items()]
    say(f"Checked {checked[0]}, {checked[1]} and {checked[2]}: all are intact.")
    _conclude_digest([crawl for each in done for crawl in each.sealed], moment, expected)
    if unfinished := sum(each.unfinished for each in done):
        say(f"The digest leaves out {counted(unfinished, 'unfinished crawl')}.")


def _moment_and_digest(as_of: str | None, lodged: str | None) -> tuple[datetime | None, str | None]:
    from ijf_crawl.engine.plan import day

    if as_of and lodged:
        raise UsageError("A digest holds its own date. Leave out --as-of.")
    if lodged is None:
        if as_of and day(as_of) >= datetime.now(UTC).date():
            raise UsageError(f"{as_of} is not over (UTC), so its digest could still change. Leave out --as-of.")
        return datetime.combine(day(as_of), time.max) if as_of else None, None
    advice = f"{lodged!r} is not a digest. Give all that `pipe verify` printed, with the time before the /."
    if not (match := _LODGED.search("".join(lodged.split()))):
        raise UsageError(advice)
    try:
        return datetime.fromisoformat(match[1]), match[2]
    except ValueError as error:
        raise UsageError(advice) from error


def _conclude_digest(crawls: "list[Sealed]", moment: datetime | None, expected: str | None) -> None:
    from ijf_crawl.custody.verify import digest_of

    if not (moment := moment or max((crawl.finished_at for crawl in crawls), default=None)):
        say("No crawl is complete yet, so there is no digest.")
        return
    digest, covered = digest_of(crawls, moment), sum(crawl.finished_at <= moment for crawl in crawls)
    say(f"Digest of {counted(covered, 'complete crawl')}: {moment.isoformat()}Z/{digest}")
    if expected and digest != expected:
        raise IjfError(
            "The lodged digest does not match: a crawl that was complete by then has been altered, removed or added. "
            "Check that you named the same source as when it was printed."
        )
    if expected:
        say("It matches the lodged digest.")


@click.command()
@click.argument("what", nargs=-1, required=True, metavar="DB S RID")
@click.option("--reason", required=True, help="Kept for good, so do not repeat the record's content in it.")
@click.option("--dry-run", is_flag=True, help="Say what would be erased, and change nothing.")
@click.option("--shared", is_flag=True, help="Also erase the bodies of listings and files that hold other records too.")
def purge(what: tuple[str, ...], reason: str, dry_run: bool, shared: bool) -> None:
    """Erase a record's content for good, and keep it out of later crawls."""
    from ijf_crawl.custody.purge import Purge, survey
    from ijf_crawl.warehouse.build import Warehouse

    source, rid = "/".join(what[:-1]), what[-1]
    if source.count("/") != 1:
        raise UsageError("Name the source and one record: pipe purge DB S RID. Quote an id that has spaces.")
    if not reason.strip():
        raise UsageError("The reason is empty. Say why the record is purged, such as the order's file number.")
    (archive,) = _archives(source)
    found = survey(archive, rid) if dry_run else Purge(archive, rid, reason, shared).run()
    verb, pages = "Would erase" if dry_run else "Erased", counted(len(found.pages), "page")
    say(f"{verb} {source} {one_line(rid)}: {pages} and {counted(len(found.own), 'response')} of its own.")
    for other in sorted(found.rids - {rid}):
        say(f"{verb} {one_line(other)} too, which is found only beneath it.")
    if holding := [fetch for fetch in found.shared if shared or fetch["fetch_id"] not in archive.purged.erased]:
        responses = counted(len(holding), "shared response")
        say(f"{verb} the bodies of {responses}:" if shared else f"It is still in {responses}, which --shared erases:")
        for fetch in holding:
            say(f"  {fetch['fetch_id']}  {one_line(fetch['url'], 2000)}")
    say("Later crawls leave it out, but store the listings and files in which the site still shows it.")
    if not dry_run:
        Warehouse(archive.root).follow_crawl()


def _archives(source: str) -> "list[Archive]":
    from ijf_crawl.custody.verify import stored_sources
    from ijf_crawl.store.archive import Archive
    from ijf_crawl.store.locate import open_root

    root = open_root()
    stored = {f"{db}/{s}": Archive(root, db, s) for db, s in stored_sources(root)}
    if source and source not in stored:
        raise UsageError(f"{root.uri} holds nothing of {source}.{suggestion(source, stored)}")
    return [stored[source]] if source else list(stored.values())
