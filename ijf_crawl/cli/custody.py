"""Commands that check the archive, hand over the evidence of a record, and remove one."""

import re
from datetime import UTC, datetime, time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ijf_crawl.cli.output import destination, say
from ijf_crawl.cli.stamping import certificate_option, say_signatures, say_timestamps
from ijf_crawl.display import counted, one_line
from ijf_crawl.errors import IjfError, UsageError, suggestion

if TYPE_CHECKING:
    from ijf_crawl.custody.evidence import Evidence
    from ijf_crawl.custody.verify import Sealed
    from ijf_crawl.store.archive import Archive

_LODGED = re.compile(r"(\d{4}-\d\d-\d\dT[\d:.]+)Z/([0-9a-f]{64})")


@click.command()
@click.argument("what", nargs=-1, metavar="[DB S | FILE.wacz]")
@click.option("--as-of", metavar="DATE", help="Give the digest of the crawls complete by the end of this day (UTC).")
@click.option("--digest", "lodged", metavar="DIGEST", help="Check a digest that this command printed earlier.")
@certificate_option
def verify(what: tuple[str, ...], as_of: str | None, lodged: str | None, certificate: Path | None) -> None:
    """Check every stored body, page and file, and print a digest of the archive. Or check an evidence file."""
    # No source has a dot in its name.
    if len(what) == 1 and ("." in what[0] or Path(what[0]).is_file()):
        _verify_evidence(Path(what[0]), as_of, lodged, certificate)
    elif any(word.lower().endswith(".wacz") for word in what):
        raise UsageError("Name one evidence file at a time, in quotes if its name has spaces.")
    else:
        _verify_archive(what, as_of, lodged, certificate)


def _verify_evidence(file: Path, as_of: str | None, lodged: str | None, certificate: Path | None) -> None:
    from ijf_crawl.custody.evidence import check_evidence
    from ijf_crawl.custody.stamps.tokens import trusted_certificates

    if as_of:
        raise UsageError("--as-of is for the archive, and not for an evidence file. Leave it out.")
    expected = None if lodged is None else "".join(lodged.lower().split())
    if expected is not None and not re.fullmatch("[0-9a-f]{64}", expected):
        raise UsageError(f"{lodged!r} is not a SHA-256. Give the 64 characters that `pipe evidence` printed.")
    held = check_evidence(file, trusted := trusted_certificates(certificate))
    if certificate and not held.timestamps:
        raise IjfError(f"{file} has no timestamp to check. Leave out --tsa-cert to check the rest of it.")
    if expected and held.sha256 != expected:
        raise IjfError(f"{file} is not the file whose SHA-256 you gave. Its own is {held.sha256}.")
    say(f"{file} is intact. It was made at {one_line(held.created)}.")
    _describe(held)
    advice = "The file as a whole is not signed: compare that with the one noted at the time."
    say("It matches the one you gave." if expected else advice)
    say_signatures(len(held.timestamps), bool(trusted))


def _describe(held: "Evidence") -> None:
    contents = f"{counted(held.versions, 'version')} and {counted(held.responses, 'response')}"
    say(f"It holds {contents} of {one_line(held.source)} {one_line(held.rid)}.")
    if held.left_out:
        say(f"It has only the hash of {counted(held.left_out, 'more response')}. Its report says why.")
    say_timestamps(held)
    say(f"SHA-256 of the file: {held.sha256}")


def _verify_archive(what: tuple[str, ...], as_of: str | None, lodged: str | None, certificate: Path | None) -> None:
    from ijf_crawl.custody.stamps.checks import StampCheck
    from ijf_crawl.custody.stamps.tokens import trusted_certificates
    from ijf_crawl.custody.verify import Verification
    from ijf_crawl.store.locate import open_root

    moment, expected = _moment_and_digest(as_of, lodged)
    tell = partial(say, err=True)
    trusted, archives = trusted_certificates(certificate), _archives("/".join(what))
    done = [Verification(archive, tell, tell).run() for archive in archives]
    stamps = StampCheck(open_root(), trusted, tell).run({(each.db, each.s) for each in archives})
    if faults := len(stamps.faults) + sum(len(each.faults) for each in done):
        raise IjfError(f"The archive has {counted(faults, 'fault')}. Restore what is named above from a backup.")
    totals = {"crawl": "crawls", "response": "fetches", "page": "pages"}
    checked = [counted(sum(getattr(each, name) for each in done), noun) for noun, name in totals.items()]
    say(f"Checked {checked[0]}, {checked[1]} and {checked[2]}: all are intact.")
    say_signatures(stamps.stamps, bool(trusted))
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
@click.option(
    "-o", "--output", "file", required=True, metavar="FILE.wacz", type=click.Path(dir_okay=False, path_type=Path)
)
@click.option("--everything", is_flag=True, help="Also include very large files, and all of a very long listing.")
def evidence(what: tuple[str, ...], file: Path, everything: bool) -> None:
    """Write a record's every version, with the responses behind it, as a file to hand to a lawyer."""
    from ijf_crawl.custody.evidence import REPORT, write_evidence
    from ijf_crawl.store.locate import open_root
    from ijf_crawl.warehouse import Warehouse

    source, rid = _source_and_rid(what, "evidence")
    if file.suffix.lower() != ".wacz":
        raise UsageError(f"Viewers know an evidence file by its ending. Write -o {file.stem or 'evidence'}.wacz.")
    db, s = source.split("/")
    with destination(file, "wacz") as out:
        held = write_evidence(Warehouse(open_root()), db, s, rid, out, everything)
    say(f"Wrote {file}. To read it, unzip it and open {REPORT}.")
    _describe(held)
    say("Send that to the recipient separately. It is what shows later that the file was not replaced.")


def _source_and_rid(what: tuple[str, ...], command: str) -> tuple[str, str]:
    if (source := "/".join(what[:-1])).count("/") != 1:
        raise UsageError(f"Name the source and one record: pipe {command} DB S RID. Quote an id that has spaces.")
    return source, what[-1]


@click.command()
@click.argument("what", nargs=-1, required=True, metavar="DB S RID")
@click.option("--reason", required=True, help="Kept for good, so do not repeat the record's content in it.")
@click.option("--dry-run", is_flag=True, help="Say what would be erased, and change nothing.")
@click.option("--shared", is_flag=True, help="Also erase the bodies of listings and files that hold other records too.")
def purge(what: tuple[str, ...], reason: str, dry_run: bool, shared: bool) -> None:
    """Erase a record's content for good, and keep it out of later crawls."""
    from ijf_crawl.warehouse import Warehouse

    source, rid = _source_and_rid(what, "purge")
    if not reason.strip():
        raise UsageError("The reason is empty. Say why the record is purged, such as the order's file number.")
    (archive,) = _archives(source)
    # The oldest goes first, so that a purge that is cut short still finds the others by the latest.
    for each in _ids_of(archive, rid):
        _purge_id(archive, each, reason, shared, dry_run)
    say("Later crawls leave it out, but store the listings and files in which the site still shows it.")
    if not dry_run:
        Warehouse(archive.root).follow_crawl()


def _ids_of(archive: "Archive", rid: str) -> list[str]:
    """Every id that the record has had."""
    from ijf_crawl.custody.purge import survey
    from ijf_crawl.warehouse import Warehouse
    from ijf_crawl.warehouse.queries import versions

    survey(archive, rid)  # It refuses an id that is not stored.
    with Warehouse(archive.root).connect_to_source(archive.db, archive.s, ["records"]) as connection:
        record = versions.current(connection, versions.Key(archive.db, archive.s, rid))
    return [*record["former_rids"], record["rid"]] if record else [rid]


def _purge_id(archive: "Archive", rid: str, reason: str, shared: bool, dry_run: bool) -> None:
    from ijf_crawl.custody.purge import Purge, survey

    source = f"{archive.db}/{archive.s}"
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


def _archives(source: str) -> "list[Archive]":
    from ijf_crawl.custody.verify import stored_sources
    from ijf_crawl.store.archive import Archive
    from ijf_crawl.store.locate import open_root

    root = open_root()
    stored = {f"{db}/{s}": Archive(root, db, s) for db, s in stored_sources(root)}
    if source and source not in stored:
        raise UsageError(f"{root.uri} holds nothing of {source}.{suggestion(source, stored)}")
    return [stored[source]] if source else list(stored.values())
