"""The part of docs/sources.md that the crawlers declare. Rewrite it with `python -m ijf_crawl.authoring.catalogue`."""

from pathlib import Path

from ijf_crawl import environment
from ijf_crawl.loading.loader import Crawler, describe
from ijf_crawl.loading.sources import discover

START, END = "<!-- generated: python -m ijf_crawl.authoring.catalogue -->", "<!-- end of generated part -->"


def updated(page: str) -> str:
    bundled = environment.bundled("crawlers").resolve()
    crawlers = [describe(source) for source in discover().values() if bundled in source.folder.resolve().parents]
    table = ["| Source | What | From | Time zone | Look-back | Evidence |", "|---|---|---|---|---|---|"]
    parts = ["\n".join([*table, *map(_row, crawlers)]), *map(_section, crawlers)]
    return "\n\n".join([page.partition(START)[0] + START, *parts, END + page.partition(END)[2]])


def _row(crawler: Crawler) -> str:
    settings, what = crawler.settings, crawler.description.partition("\n")[0]
    look_back = f"{settings.lookback_days} days" if settings.daily else "no sensor"
    cells = (f"`{crawler.source}`", what, crawler.earliest or "", settings.zone_name, look_back, settings.evidence)
    return f"| {' | '.join(map(str, cells))} |"


def _section(crawler: Crawler) -> str:
    columns = ", ".join(f"`{name}`" for name in crawler.field_types)
    relation = f"Fields of `{crawler.source.db}_{crawler.source.s}`: {columns}."
    licence = crawler.settings.licence and f"Licence: {crawler.settings.licence}."
    notes = crawler.description.partition("\n\n")[2]
    return "\n\n".join(filter(None, [f"### {crawler.source}", notes, licence, relation]))


if __name__ == "__main__":
    path = Path("docs/sources.md")
    path.write_text(updated(path.read_text(encoding="utf-8")), encoding="utf-8")
