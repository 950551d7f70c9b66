"""Crawl, re-parse and query from Python, without Dagster. `pipe` and the assets are built on this."""

import dataclasses
import hashlib
import inspect
import logging
import re
from collections.abc import Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa

from ijf_crawl import environment
from ijf_crawl.editions import folders, repositories
from ijf_crawl.editions.report import Report
from ijf_crawl.editions.series import Series
from ijf_crawl.engine import plan as plans
from ijf_crawl.engine import reparse as reparsing
from ijf_crawl.engine import signals
from ijf_crawl.engine.crawl import Crawl, Parts
from ijf_crawl.engine.imported_files import require_tables
from ijf_crawl.engine.progress import Progress
from ijf_crawl.engine.publishing.outcome import Outcome
from ijf_crawl.errors import IjfError, UsageError, suggestion
from ijf_crawl.fetch.browser import NoBrowser, find_chromium
from ijf_crawl.loading import sources
from ijf_crawl.loading.loader import Crawler, describe
from ijf_crawl.protocol import site as any_site
from ijf_crawl.protocol.settings import Settings
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.locate import open_root
from ijf_crawl.store.root import Root
from ijf_crawl.warehouse import Warehouse
from ijf_crawl.warehouse.queries.past import StoredHistory
from ijf_crawl.warehouse.queries.questions import is_only_about

if TYPE_CHECKING:
    import polars

__all__ = [
    "Outcome",
    "Parts",
    "Progress",
    "Report",
    "crawl",
    "crawl_site",
    "import_editions",
    "open_root",
    "query",
    "reparse",
]

log = logging.getLogger(__name__)

Location = str | Path | Root | None


def crawl(
    source: str,
    from_date: date | str | None = None,
    to_date: date | str | None = None,
    *,
    hist: bool = False,
    first: int | None = None,
    last: int | None = None,
    file: str | Path | Sequence[str | Path] | None = None,
    as_of: date | str | None = None,
    url: str | None = None,
    data: Location = None,
    parts: Parts | None = None,
    build: bool = True,
    **settings: Any,
) -> Outcome:
    """Crawls `<db>/<s>`, or imports the file or files of one edition. A crawl that is not complete returns too."""
    crawler = describe(sources.find(source))
    files = folders.files_of([file] if isinstance(file, str | Path) else file) if file else []
    plan = plans.plan(crawler, from_date, to_date, hist, first, last, files, as_of, url)
    return _run(crawler, crawler.settings.overridden(settings), plan, data, parts, build, files)


def import_editions(
    source: str,
    folder: str | Path | None = None,
    *,
    git: str | Path | None = None,
    paths: str | Path | Sequence[str | Path] = (),
    url: str | None = None,
    data: Location = None,
    build: bool = True,
    **settings: Any,
) -> Report:
    """Imports each edition in `folder`, or each commit of the repository `git` that changed `paths`, if it is new."""
    crawler, root = describe(sources.find(source)), open_root(data)
    require_tables(crawler)
    plans.check_url(url)
    if folder is not None and git is None and not paths:
        editions = folders.editions_in(Path(folder))
    elif git is not None and folder is None and paths:
        named = [paths] if isinstance(paths, str | Path) else paths
        editions = repositories.editions_in(Path(git), [str(path) for path in named])
    else:
        raise UsageError("Give either --editions FOLDER alone, or --git REPO and the paths of the files in it.")
    _refuse_demo(root, crawler)

    def run(plan: plans.Plan, files: Sequence[Path], its_settings: Settings) -> Outcome:
        crawl = Crawl(crawler, its_settings, archive, Parts(), StoredHistory(archive))
        return signals.run(crawl.run(plan, partial(_statement_rows, root, crawler), files))

    archive = Archive(root, crawler.source.db, crawler.source.s)
    report = Series(crawler, crawler.settings.overridden(settings), archive, url, run).imported(editions)
    if build:
        Warehouse(root).follow_crawl()
    return report


def crawl_site(
    url: str, *, data: Location = None, parts: Parts | None = None, build: bool = True, **options: Any
) -> Outcome:
    """Follows links from `url`. `options` are those of `Site`, and settings. Stored as `site/<host>`."""
    names = {field.name for field in dataclasses.fields(Settings)}
    known = {*names, *inspect.signature(any_site.Site).parameters}
    for name in options.keys() - known:
        raise UsageError(f"crawl_site has no option {name}.{suggestion(name, known)}")
    make = partial(any_site.Site, url, **{name: value for name, value in options.items() if name not in names})
    start = make()
    host = re.sub("[^a-z0-9]+", "_", start.host).strip("_")
    name = host if sources.NAME.fullmatch(host) else f"ip_{host}"
    crawler = describe(sources.Source("site", name, Path(any_site.__file__).parent, make))
    settings = crawler.settings.overridden({name: options[name] for name in names & options.keys()})
    if settings.render_js:
        try:
            signals.run(find_chromium())
        except NoBrowser as error:
            log.warning("%s Fetching over plain HTTP instead.", error)
            settings = dataclasses.replace(settings, render_js=False)
    variant = hashlib.sha256(start.url.encode()).hexdigest()[:12]
    plan = dataclasses.replace(plans.plan(crawler, hist=True), variant=variant)
    return _run(crawler, settings, plan, data, parts, build, ())


def reparse(
    source: str,
    from_date: date | str | None = None,
    to_date: date | str | None = None,
    *,
    data: Location = None,
    progress: Progress | None = None,
    build: bool = True,
    **settings: Any,
) -> list[Outcome]:
    """Applies today's crawler to each stored crawl that touches these days, with no network."""
    crawler, root = describe(sources.find(source)), open_root(data)
    archive = Archive(root, crawler.source.db, crawler.source.s)
    crawls = reparsing.crawls_to_reparse(archive, *plans.days(from_date, to_date))
    if not crawls:
        raise IjfError(f"{root.uri} holds no crawl of {source} for those days. Crawl them first.")
    for old in [old for old in crawls if archive.purged.lacks_shared_body(old["archive_id"])]:
        log.warning("The crawl %s stands as it is: a purge erased a response that it needs.", old["crawl_id"])
        crawls.remove(old)
    progress = progress or Progress()
    past = StoredHistory(archive)
    outcomes = [signals.run(reparsing.reparse(crawler, settings, archive, old, progress, past)) for old in crawls]
    if build:
        Warehouse(root).follow_crawl()
    return outcomes


def query(sql: str, *, data: Location = None) -> "polars.DataFrame":
    """Runs SQL on the warehouse, brought up to date first."""

    with Warehouse(open_root(data)).connect() as connection:
        frame: polars.DataFrame = connection.sql(sql).pl()
        return frame


def _run(
    crawler: Crawler,
    settings: Settings,
    plan: plans.Plan,
    data: Location,
    parts: Parts | None,
    build: bool,
    files: Sequence[Path],
) -> Outcome:
    root = open_root(data)
    _refuse_demo(root, crawler)
    statement = partial(_statement_rows, root, crawler)
    archive = Archive(root, crawler.source.db, crawler.source.s)
    outcome = signals.run(
        Crawl(crawler, settings, archive, parts or Parts(), StoredHistory(archive)).run(plan, statement, files)
    )
    if build:
        Warehouse(root).follow_crawl()
    return outcome


def _refuse_demo(root: Root, crawler: Crawler) -> None:
    if environment.is_demo(root.home) and str(crawler.source) not in environment.DEMO_SOURCES:
        raise UsageError(f"{root.uri} holds the demo's invented data. Set IJF_DATA to another folder for real crawls.")


def _statement_rows(root: Root, crawler: Crawler, statement: str) -> pa.Table:
    warn = partial(log.warning, "Running the STATEMENT without your own models. %s")
    warehouse, source = Warehouse(root), crawler.source
    is_about_own_source = is_only_about(statement, source.db, source.s)
    with (
        warehouse.connect_to_source(source.db, source.s, [own := f"{source.db}_{source.s}", f"{own}_seen"])
        if is_about_own_source
        else warehouse.connect_despite_models(warn)
    ) as connection:
        try:
            return connection.sql(statement).to_arrow_table()
        except duckdb.Error as error:
            raise IjfError(f"The STATEMENT of {crawler.source} failed: {error}\nTry it in `pipe sql`.") from error
