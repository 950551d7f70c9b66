"""The parts of docs/sources.md that the crawlers declare. Rewrite with `python -m ijf_crawl.authoring.catalogue`."""

from pathlib import Path

from ijf_crawl import environment
from ijf_crawl.display import counted
from ijf_crawl.engine import access
from ijf_crawl.loading.loader import Crawler, describe
from ijf_crawl.loading.sources import discover

START, END = "<!-- generated: python -m ijf_crawl.authoring.catalogue -->", "<!-- end of generated part -->"


def updated(page: str) -> str:
    """Fills both generated parts: the table that opens the page, and the sections."""
    bundled = environment.bundled("crawlers").resolve()
    crawlers = [describe(source) for source in discover().values() if bundled in source.folder.resolve().parents]
    table = ["| Source | What | Jurisdiction | How to get it today |", "|---|---|---|---|", *map(_row, crawlers)]
    opening, *parts = page.split(START)
    for text, part in zip(["\n".join(table), "\n\n".join(map(_section, crawlers))], parts, strict=True):
        opening += "\n\n".join([START, text, END + part.partition(END)[2]])
    return opening


def _row(crawler: Crawler) -> str:
    source, what = crawler.source, crawler.description.partition("\n")[0]
    way = access.route(crawler)
    how = f"[{way}](#{source.db}{source.s}): {access.command(crawler, way)}"
    return f"| `{source}` | {what} | {crawler.settings.jurisdiction} | {how} |"


def _section(crawler: Crawler) -> str:
    settings, columns = crawler.settings, ", ".join(f"`{name}`" for name in crawler.field_types)
    facts = {
        "Evidence": settings.evidence,
        "Licence": settings.licence,
        "From": crawler.earliest,
        "Time zone": settings.zone_name,
        "Look-back": counted(settings.lookback_days, "day") if settings.daily else "no sensor",
        f"Fields of `{crawler.source.db}_{crawler.source.s}`": columns,
    }
    listed = "\n".join(f"- {name}: {fact}." for name, fact in facts.items() if fact)
    notes = crawler.description.partition("\n\n")[2]
    return "\n\n".join(filter(None, [f"### {crawler.source}", access.standing_advice(crawler), notes, listed]))


if __name__ == "__main__":
    path = Path("docs/sources.md")
    path.write_text(updated(path.read_text(encoding="utf-8")), encoding="utf-8")
