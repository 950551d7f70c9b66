"""Commands for writing a crawler: `pipe new`, `pipe check`, and `pipe DB S try` and `dry-run`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ijf_crawl.cli.crawling import date_options, setting_options
from ijf_crawl.cli.output import say, table
from ijf_crawl.errors import UsageError
from ijf_crawl.kinds import HOW_TO_JOIN

if TYPE_CHECKING:
    from ijf_crawl.loading.sources import Source

_REACHING = ["rps", "delay", "render_js", "ignore_robots", "allow_private", "timeout", "ca_file", "stand_in"]
_REPORT = Path("live-check.json")


def _sample_options(command: Any) -> Any:
    file = click.Path(exists=True, dir_okay=False, path_type=Path)
    command = setting_options(only=[*_REACHING, "max_requests"])(command)
    command = click.option("--file", type=file, help="Import this file instead of crawling.")(command)
    return date_options(click.option("-H", "--hist", is_flag=True, help="Crawl the whole history.")(command))


def _name(words: tuple[str, ...]) -> str:
    if (name := "/".join(words)).count("/") != 1:
        raise UsageError(f"{' '.join(words)!r} does not name a crawler. Write DB and S, as in `lob sk`.")
    return name


def _by_field(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    found: dict[str, str] = {}
    for each in given:
        name, sign, text = (part.strip() for part in each.partition("="))
        if not sign or name.lower() in found:
            raise click.BadParameter(f'{each!r}. Name each field once, as in supplier="Vendor Name".')
        found[name.lower()] = text
    return found


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="DB S")
@click.option(
    "--from", "target", metavar="URL|FILE", help="Write it for this table, JSON, XML, or CKAN or Socrata dataset."
)
@click.option(
    "--map",
    "mapped",
    multiple=True,
    metavar="FIELD=HEADING",
    callback=_by_field,
    help="Take a shared field, the id or the date from this column. A+B joins two, and nothing after = takes none.",
)
@click.option(
    "--set",
    "fixed",
    multiple=True,
    metavar="FIELD=TEXT",
    callback=_by_field,
    help="Give a shared field this text in every row.",
)
@click.option("--records", metavar="PATH", help="Where the records are: keys such as result.items, or an XML tag.")
@setting_options(only=[name for name in _REACHING if name != "render_js"])
def new(
    words: tuple[str, ...], target: str | None, mapped: dict[str, str], fixed: dict[str, str], **options: Any
) -> None:
    """Start a crawler, in the first folder of IJF_CRAWLERS or else in ./crawlers."""
    from ijf_crawl.authoring.datasets import LocalFile
    from ijf_crawl.authoring.new import create, create_from
    from ijf_crawl.loading.sources import discover

    db, s = _name(words).split("/")
    if target is None:
        if mapped or fixed or any(value is not None for value in options.values()):
            raise UsageError("These options say how to reach and read a dataset. They go with --from.")
        folder = create(db, s)
        say(f"Wrote {folder / '__init__.py'}, with a fixture that it passes.")
        advice = "Fit it to your site, and then:"
        steps = [f"{db} {s} try search URL", f"{db} {s} dry-run", f"check {db} {s} --record"]
    else:
        folder, origin, guesses = create_from(db, s, target.strip(), mapped, fixed, **options)
        say("\n".join([f"Wrote {folder / '__init__.py'}.", *guesses]))
        advice = "These are guesses. Read them, and then:"
        first = f"import {shlex.quote(str(origin.path))}" if isinstance(origin, LocalFile) else "crawl"
        steps = [f"{db} {s} {first}", f'sql "SELECT * FROM {db}_{s}"']
    found = discover().get(f"{db}/{s}")
    if not found or found.folder.resolve() != folder:
        say(f"So that it is found, put this line in .env:\n  IJF_CRAWLERS={folder.parent.parent}")
    say("\n  pipe ".join([advice, *steps]))


@click.command()
@click.argument("words", nargs=-1, metavar="[DB S]")
@click.option("--update", is_flag=True, help="Rewrite the golden files that differ.")
@click.option("--record", is_flag=True, help="Keep a short live crawl as a fixture.")
@click.option("--name", help="With --record: the fixture's name. [default: sample]")
@click.option("--live", is_flag=True, help="Try each source, or one, against its site, and write a report.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help=f"With --live: the report. [default: {_REPORT}]",
)
@_sample_options
def check(
    words: tuple[str, ...],
    update: bool,
    record: bool,
    name: str | None,
    live: bool,
    output: Path | None,
    **options: Any,
) -> None:
    """Check crawlers against their fixtures, with no network.

    With --live or --record, crawl a recent week, stopping at 12 or 30 requests, and leave the data root alone.
    """
    from ijf_crawl.authoring import check as checking
    from ijf_crawl.authoring import sample
    from ijf_crawl.loading.loader import describe
    from ijf_crawl.loading.sources import discover, find

    if update + record + live > 1:
        raise UsageError("--update, --record and --live are different jobs. Choose one.")
    if (record or options["file"]) and not words:
        raise UsageError("--record and --file are for one source. Name it, as in `pipe check lob sk --record`.")
    if output and not live:
        raise UsageError("-o names the report of --live. Add --live, or leave it out.")
    if (name and not record) or (
        not (record or live) and any(v is not None and v is not False for v in options.values())
    ):
        raise UsageError("A fixture has its own days and settings. These options go with --record or --live.")
    sources = [find(_name(words))] if words else list(discover().values())
    if live:
        raise SystemExit(0 if _check_live(sources, output or _REPORT, options) else 1)
    if record:
        crawler = describe(sources[0])
        folder = sample.free_folder(crawler, name or "sample")
        with sample.crawl(crawler, **options) as crawled:
            sample.record(crawled, folder)
        say(f"Recorded {folder}: {crawled.summary}.")
        say("Cookies and credentials are left out. Replace any personal details in the pages before sharing them.")
    has_failed = False
    for source in sources:
        say(report := checking.check(source, update))
        if report.shortfall:
            say(f"Warning: {source} {report.shortfall} {HOW_TO_JOIN}", err=True)
        has_failed |= bool(report.faults)
    raise SystemExit(int(has_failed))


def _check_live(sources: "list[Source]", report: Path, options: dict[str, Any]) -> bool:
    from ijf_crawl.authoring import live, live_report

    findings: dict[str, live.Finding] = {}

    def write_report() -> None:
        seen = {name: {"result": each.result, **each.seen} for name, each in findings.items()}
        live_report.write(report, seen, is_stand_in=bool(options["stand_in"]))

    write_report()  # A place that cannot be written is found before any site is asked.
    for source in sources:
        findings[str(source)] = finding = live.check(source, **options)
        say("\n  ".join([f"{source} {finding.headline}.", *(each.replace("\n", "\n    ") for each in finding.details)]))
        write_report()
    say(f"\nWrote {report}, which has no personal data and can be sent to the maintainers.\n")
    table(["Source", "Result", "What to do"], ((name, each.result, each.to_do) for name, each in findings.items()))
    return all(each.is_sound for each in findings.values())


@click.command("try")
@click.argument("label")
@click.argument("target", metavar="URL|FILE")
@click.option("--rid", help="The record that the page lies beneath. Leave it out for a listing.")
@click.option("--url", help="Where the file came from, for its relative links.")
@click.option("--stream", is_flag=True, help="Hand the body over as a Download.")
@click.option("--limit", type=click.IntRange(1), default=10, show_default=True, help="Sections to show.")
@date_options
@setting_options(only=_REACHING)
@click.pass_obj
def try_label(chosen: dict[str, Any], /, **options: Any) -> None:
    """Show what the crawler makes of one URL or saved file under LABEL."""
    from ijf_crawl.authoring.trial import trial
    from ijf_crawl.loading.sources import find

    for line in trial(find(chosen["source"]), **options):
        say(line)


@click.command("dry-run")
@_sample_options
@click.pass_obj
def dry_run(chosen: dict[str, Any], /, **options: Any) -> None:
    """Print the record tree of a short crawl, and store nothing: by default a recent week, and 30 requests."""
    from ijf_crawl.authoring import sample
    from ijf_crawl.loading.loader import describe
    from ijf_crawl.loading.sources import find

    with sample.crawl(describe(find(chosen["source"])), **options) as crawled:
        for line in sample.tree(crawled):
            say(line)
    say("\n".join([f"{crawled.summary}. Nothing was stored.", *crawled.faults]), err=True)
    raise SystemExit(int(bool(crawled.faults)))
