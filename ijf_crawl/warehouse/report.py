"""The health report: one HTML file that needs nothing else."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import jinja2

from ijf_crawl.display import one_line
from ijf_crawl.warehouse import export, questions
from ijf_crawl.warehouse.session import Connection

_CHANGES = 50
_WORST_FIRST = [
    "broken",
    "damaged",
    "blocked",
    "failed",
    "incomplete",
    "stopped",
    "stale",
    "gaps",
    "ok",
    "never crawled",
]


def render(connection: Connection, days: int) -> str:
    def rows(sql: str) -> list[dict[str, Any]]:
        return list(export.rows(connection.sql(sql)))

    now = datetime.now(UTC)
    health = sorted(rows("FROM source_health ORDER BY db, s"), key=lambda row: _WORST_FIRST.index(row["health"]))
    last_day = rows("SELECT max(day) AS day FROM coverage")[0]["day"] or now.date()
    span = [last_day - timedelta(back) for back in reversed(range(days))]
    calendar: defaultdict[tuple[str, str], dict[Any, Any]] = defaultdict(dict)
    for row in rows(f"FROM coverage LEFT JOIN daily_counts USING (db, s, day) WHERE day >= '{span[0]}'"):
        calendar[row["db"], row["s"]][row["day"]] = row
    changes = questions.changes(connection, None, span[0], ("changed", "missing", "removed", "restored"))
    problems = rows(f"""
        SELECT db, s, problem.kind AS kind, problem.is_error AS is_error, sum(problem.count) AS count,
            max(finished_at) AS last_at, arg_max(problem, finished_at) AS example
        FROM (SELECT db, s, finished_at, unnest(problems) AS problem FROM standing_crawls)
        WHERE finished_at >= '{span[0]}'
        GROUP BY ALL ORDER BY is_error DESC, last_at DESC
    """)
    templates = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    templates.filters.update(brief=one_line, excerpts=lambda change: excerpts(change["old"], change["new"]))
    return templates.from_string(Path(__file__).with_name("report.html").read_text(encoding="utf-8")).render(
        now=now,
        health=health,
        span=span,
        calendar=calendar,
        changes=list(export.rows(changes.limit(_CHANGES))),
        most_changes=_CHANGES,
        problems=problems,
    )


def excerpts(old: str | None, new: str | None, width: int = 160) -> tuple[str, str]:
    """Two values, cut to where they first differ if they are long."""
    old, new = old or "", new or ""
    same = next(
        (i for i, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]),
        min(len(old), len(new)),
    )
    start = same - width // 4 if same > width // 2 else 0
    before, after = (one_line(("…" if start else "") + text[start:], width) or "(empty)" for text in (old, new))
    return before, after
