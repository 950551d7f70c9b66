"""Checks on a crawl and on the models. Each explains itself."""

from typing import Any, NamedTuple

import duckdb

from ijf_crawl.display import counted, one_line
from ijf_crawl.engine.publishing.outcome import Outcome
from ijf_crawl.exports import export
from ijf_crawl.kinds import KINDS, shortfall
from ijf_crawl.warehouse.session import Connection

_USUAL_WEEKS, _LEAST_WEEKS = 8, 3
_FAR_FACTOR, _FAR_RECORDS = 3, 5
_EXAMPLES = 3


class Finding(NamedTuple):
    passed: bool
    explanation: str


def error_rate(_: Connection, outcome: Outcome, __: dict[str, Any]) -> Finding:
    """No request failed or found its page gone, not even within the crawler's tolerance."""
    failed = outcome.errors + outcome.warnings
    requests = counted(outcome.requests, "request")
    # Each row of one response may fail, and `seed` may before any request.
    if failed > outcome.requests:
        told = f"{counted(failed, 'problem')}, in {requests}."
    else:
        told = f"{failed:,} of {requests} ({failed / max(outcome.requests, 1):.1%}) failed or were warned of."
    kinds = "".join(
        f" {p['count']:,} x {p['kind']}" + (f", for example {p['url']}." if p["url"] else ".") for p in outcome.problems
    )
    return Finding(not failed, told + kinds)


def required_fields(connection: Connection, outcome: Outcome, fields: dict[str, Any]) -> Finding:
    """Every record that was fetched and read whole has a value in each field that the crawler declares as required."""
    required = [name for name, field in fields.items() if field["required"]]
    blanks = connection.execute(
        """
        SELECT name, count(*), min(uid)
        FROM steps.record_snapshots, unnest($names::VARCHAR[]) AS required(name)
        WHERE crawl_id = $crawl AND trim(coalesce(fields ->> name, '')) IN ('', '[]')
            AND NOT (fields IS NULL AND contains(coalesce(text, ''), '"unread_row":'))
            AND rid NOT IN (SELECT unnest($partial::VARCHAR[]))
        GROUP BY name ORDER BY name
        """,
        {"names": required, "crawl": outcome.crawl_id, "partial": outcome.partial_rids},
    ).fetchall()
    if not blanks:
        partial = counted(len(outcome.partial_rids), "record")
        left_out = f" Not judged: {partial} with a page that was not fetched." * bool(outcome.partial_rids)
        return Finding(True, f"All filled: {', '.join(required)}.{left_out}" if required else "No field is required.")
    # An id may be made from a name, and no purge reaches Dagster's storage.
    told = (
        f"{name} is empty in {count:,} of {outcome.records:,} records, such as the one whose uid is {uid}."
        for name, count, uid in blanks
    )
    gone = sum(p["count"] for p in outcome.problems if not p["is_error"] and p["fetch_id"])
    is_explained = all(count <= gone for _, count, _ in blanks)
    cause = "See the pages that error_rate warns of." if is_explained else "The site's markup may have changed."
    return Finding(False, " ".join([*told, cause]))


def usual_count(connection: Connection, outcome: Outcome, _: dict[str, Any]) -> Finding:
    """No day's count of records is far from this source's median for that weekday."""
    if not outcome.is_complete:
        return Finding(True, "Not judged: the crawl is not complete.")
    lists_other_days = "FROM steps.crawl_listings WHERE crawl_id = ? AND lists_other_days"
    if outcome.from_date < outcome.to_date and connection.execute(lists_other_days, [outcome.crawl_id]).fetchall():
        return Finding(True, "Not judged: records are dated outside the days searched, so a day's count is not known.")
    days = connection.execute(
        f"""
        WITH counts AS (
            SELECT day, coalesce(records, 0) AS records
            FROM coverage LEFT JOIN daily_counts USING (db, s, day)
            WHERE db = $db AND s = $s AND status = 'complete'
        )
        SELECT this.day, this.records, median(earlier.records)
        FROM counts AS this JOIN counts AS earlier
            ON this.day - earlier.day BETWEEN 7 AND {7 * _USUAL_WEEKS} AND dayofweek(this.day) = dayofweek(earlier.day)
        WHERE this.day BETWEEN greatest($first, $last - 30) AND $last
        GROUP BY ALL HAVING count(*) >= {_LEAST_WEEKS} ORDER BY ALL
        """,
        {"db": outcome.db, "s": outcome.s, "first": outcome.from_date, "last": outcome.to_date},
    ).fetchall()
    if not days:
        return Finding(True, f"Not judged: fewer than {_LEAST_WEEKS} earlier weeks are crawled.")
    far = [
        f"{day:%A} {day} has {counted(count, 'record')}; the usual is {usual:g}."
        for day, count, usual in days
        if abs(count - usual) >= _FAR_RECORDS and max(count, usual) > _FAR_FACTOR * min(count, usual)
    ]
    return Finding(not far, " ".join(far) or f"{counted(len(days), 'day')} within a factor of {_FAR_FACTOR} of usual.")


CRAWL_CHECKS = (error_rate, required_fields, usual_count)


def combined(findings: dict[str, Finding]) -> Finding:
    """One finding for several crawls, which are given by their days."""
    if len(findings) == 1:
        return next(iter(findings.values()))
    failed = {days: finding for days, finding in findings.items() if not finding.passed}
    return Finding(not failed, " ".join(f"{days}: {each.explanation}" for days, each in (failed or findings).items()))


def shortfalls(connection: Connection) -> dict[str, str]:
    """By source, why it adds nothing usable to `contracts` or the like."""
    filled = connection.execute(
        """
        SELECT db, s, coalesce(list(DISTINCT name) FILTER (value NOT IN ('', '[]')), [])
        FROM (
            SELECT db, s, unnest(list_append(json_keys(fields), NULL)) AS name, unnest(fields ->> '$.*') AS value
            FROM records WHERE list_contains(?, db)
        )
        GROUP BY ALL ORDER BY db, s
        """,
        [sorted({kind.db for kind in KINDS.values()})],
    ).fetchall()
    return {f"{db}/{s}": why for db, s, names in filled if (why := shortfall(db, names))}


def without_values(error: BaseException) -> str:
    """DuckDB quotes the value that a query failed on. What it says of the query's own text is kept."""
    is_of_text = isinstance(error, duckdb.ParserException | duckdb.BinderException | duckdb.CatalogException)
    if is_of_text or not isinstance(error, duckdb.Error):
        return str(error)
    return f"{type(error).__name__}. `pipe build --test` gives the message, which may quote a record."


def data_test(connection: Connection, rule: str, failing_rows: str, may_quote: bool = True) -> Finding:
    try:
        examples = list(export.rows(connection.sql(failing_rows).limit(_EXAMPLES)))
        count = connection.sql(failing_rows).count("*").fetchall()[0][0] if examples else 0
    except duckdb.Error as error:
        return Finding(False, f"`{rule}` cannot be run: {error if may_quote else without_values(error)}")
    shown = "; ".join(one_line(export.cell(row.get("misfits") or row), 300) for row in examples)
    shown = shown if may_quote else "`pipe build --test` shows examples."
    return Finding(not count, f"`{rule}` fails for {counted(count, 'row')}: {shown}" if count else f"`{rule}` holds.")
