"""Commands that fetch or parse: `pipe DB S crawl`, `reparse` and `import`, and `pipe site`."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ijf_crawl.cli import output
from ijf_crawl.errors import UsageError
from ijf_crawl.protocol import site as any_site
from ijf_crawl.protocol.settings import flags

if TYPE_CHECKING:
    from ijf_crawl.engine.publishing.outcome import Outcome
    from ijf_crawl.store.root import Root

_SITE_FORMATS = ["jsonl", "json", "parquet", "text"]
_WAVE_SETTINGS = ["max_removed_share", "accept_removals"]


def setting_options(only: Collection[str] = ()) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for flag in reversed([flag for flag in flags() if not only or flag.name in only]):
            usual = f" [default: the crawler's, or {flag.default:,}]" if flag.default else ""
            kind = {"is_flag": True} if flag.type is bool else {"type": flag.type}
            name = "--" + flag.name.replace("_", "-")
            command = click.option(name, default=None, help=f"{flag.meaning}.{usual}", **kind)(command)
        return command

    return decorate


def date_options(command: Any) -> Any:
    command = click.option("-t", "--to", "to_date", metavar="DATE", help="Last day, included.")(command)
    return click.option("-f", "--from", "from_date", metavar="DATE", help="First day, as 2024-01-31.")(command)


@click.group()
def source_commands() -> None:
    """Work with one source."""


@source_commands.command()
@date_options
@click.option("-H", "--hist", is_flag=True, help="Crawl the whole history.")
@click.option("-c", "--continue-from", "first", type=int, metavar="FIRST", help="With -H: start at this index.")
@click.option("-i", "--indexes", metavar="FIRST:LAST", help="Crawl only the results at these indexes.")
@setting_options()
@click.pass_obj
def crawl(chosen: dict[str, Any], /, indexes: str | None, first: int | None, **options: Any) -> None:
    """Crawl a range of days; with no dates, yesterday to today."""
    last = None
    if indexes is not None:
        if not (bounds := re.fullmatch(r"(\d+):(\d+)", indexes.strip())):
            raise UsageError(f"-i is {indexes!r}. Give FIRST:LAST, such as 1:50.")
        if first is not None:
            raise UsageError("-c and -i are different modes. Choose one.")
        first, last = int(bounds[1]), int(bounds[2])
    _crawl(chosen, first=first, last=last, **options)


@source_commands.command("import")
@click.argument("paths", nargs=-1, metavar="[FILE... | PATH...]")
@click.option("--as-of", metavar="WHEN", help="When it was published: 2024-01-31 or 2024-01-31T21:30. [default: now]")
@click.option("--url", metavar="URL", help="Where it came from. Its records cite this address.")
@click.option("--editions", metavar="FOLDER", help="Each file or folder in it is an edition, dated by its name.")
@click.option("--git", metavar="REPO", help="Each commit that changed the PATHs is an edition, dated by the commit.")
@setting_options(only=["fresh", "no_text", *_WAVE_SETTINGS])
@click.pass_obj
def import_files(
    chosen: dict[str, Any], /, paths: tuple[str, ...], editions: str | None, git: str | None, **options: Any
) -> None:
    """Read files that a person downloaded, into the same tables. Several files are one edition."""
    from ijf_crawl import api
    from ijf_crawl.warehouse import Warehouse

    if editions is None and git is None:
        if not paths:
            raise UsageError("Name a FILE to import, or give --editions FOLDER or --git REPO PATH.")
        _crawl(chosen, file=paths, **options)
        return
    if options.pop("as_of") is not None:
        raise UsageError("Editions are dated by their names or commits. Leave out --as-of.")
    report = api.import_editions(chosen["source"], editions, git=git, paths=paths, build=False, **options)
    output.say(report, err=report.is_failure)
    Warehouse(api.open_root()).follow_crawl()
    if report.is_failure:
        raise SystemExit(1)


@source_commands.command()
@date_options
@setting_options(only=["no_text", *_WAVE_SETTINGS])
@click.pass_obj
def reparse(chosen: dict[str, Any], /, **options: Any) -> None:
    """Parse stored responses again, with no network; with no dates, all of them."""
    from ijf_crawl import api

    with output.progress_bar(chosen["source"]) as progress:
        outcomes = api.reparse(chosen["source"], progress=progress, build=False, **options)
    _conclude(outcomes, api.open_root())


@click.command()
@click.argument("url")
@click.option("--depth", default=any_site.DEPTH, show_default=True, help="Links to follow from the start page.")
@click.option("--max-pages", default=any_site.MAX_PAGES, show_default=True)
@click.option("--include", multiple=True, metavar="P", help="Only URLs that match: a glob, text, or re:REGEX.")
@click.option("--exclude", multiple=True, metavar="P", help="No URLs that match.")
@click.option("--skip-extensions", default="", metavar="a,b", help="Besides images, media, styles and scripts.")
@click.option("--domain", "domains", multiple=True, help="Another domain to follow links to.")
@click.option("--follow-external", is_flag=True, help="Follow links to any other site.")
@click.option("--sitemaps", is_flag=True, help="Also take pages from the site's sitemaps.")
@click.option("--save-html", is_flag=True, help="Put each page's HTML in the output.")
@click.option("--wait-for", metavar="CSS", help="Render each page, and wait until this selector matches.")
@click.option("-o", "--output", "file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--format", "kind", type=click.Choice(_SITE_FORMATS), help="Default: by the file's name, or jsonl.")
@setting_options()
@click.pass_obj
def site(
    chosen: dict[str, Any],
    /,
    file: Path | None,
    kind: str | None,
    save_html: bool,
    wait_for: str | None,
    **options: Any,
) -> None:
    """Crawl any site by following its links."""
    from ijf_crawl import api
    from ijf_crawl.protocol import Render
    from ijf_crawl.store.schemas import file_of
    from ijf_crawl.warehouse import connect
    from ijf_crawl.warehouse.queries import questions

    kind, root = output.format_for(file, kind, _SITE_FORMATS), api.open_root()
    options |= {"skip_extensions": options["skip_extensions"].replace(",", " ").split(), **_debug(chosen)}
    options["render_js"] = options["render_js"] or bool(wait_for)
    with output.progress_bar("site") as progress:
        parts = api.Parts(progress=progress)
        outcome = api.crawl_site(data=root, parts=parts, build=False, render=Render(wait_for=wait_for), **options)
    if outcome.pages or outcome.is_complete:  # A crawl that got nothing leaves an earlier file alone.
        with connect() as connection:
            pages = root.local(file_of("pages", outcome.db, outcome.s, outcome.crawl_id))
            output.write(questions.site_pages(connection, pages, save_html), kind, file)
    _conclude([outcome], root, err=True)


def _debug(chosen: dict[str, Any]) -> dict[str, Any]:
    return {"concurrency": 1} if chosen["debug"] else {}


def _crawl(chosen: dict[str, Any], **options: Any) -> None:
    from ijf_crawl import api

    with output.progress_bar(chosen["source"]) as progress:
        parts = api.Parts(progress=progress)
        outcome = api.crawl(chosen["source"], parts=parts, build=False, **options | _debug(chosen))
    _conclude([outcome], api.open_root())


def _conclude(outcomes: "list[Outcome]", root: "Root", err: bool = False) -> None:
    from ijf_crawl.warehouse import Warehouse

    for outcome in outcomes:
        output.say(outcome, err=err or outcome.is_failure)
    Warehouse(root).follow_crawl()
    if any(outcome.is_failure for outcome in outcomes):
        raise SystemExit(1)
