"""All organizations, to be listed or found by the words of a name."""

from ijf_crawl.warehouse.export import Relation
from ijf_crawl.warehouse.models import quoted
from ijf_crawl.warehouse.profiles import Spelling
from ijf_crawl.warehouse.session import Connection
from ijf_crawl.words import MOST_WORDS, words


def prepare(connection: Connection) -> None:
    """Counts each name's records once, for all cursors of the connection."""
    connection.execute("""
        CREATE TABLE memory.main.used_names AS
        SELECT name, sum(records)::BIGINT AS records, list(db || '/' || s) AS sources
        FROM (SELECT name, db, s, count(DISTINCT rid) AS records FROM stored.mentions GROUP BY ALL) GROUP BY name;

        CREATE TABLE memory.main.directory AS
        SELECT
            org_id,
            first(name ORDER BY records DESC, first_fetched, name) AS name,
            sum(records)::BIGINT AS mentions,
            list_sort(list_distinct(flatten(list(sources)))) AS sources,
            list(name ORDER BY name) AS spellings,
            list(' ' || name_key || ' ' || regexp_replace(strip_accents(lower(name)), '[^\\pL\\pN]+', ' ', 'g')) AS words
        FROM memory.main.used_names JOIN stored.names USING (name) GROUP BY org_id
    """)


def named(connection: Connection, typed: str) -> Relation:
    """Those with a spelling in which each typed word begins a word. The most mentioned come first."""
    tests = [f"contains(spelling, {quoted(f' {word}')})" for word in words(typed)[:MOST_WORDS]]
    where = f"list_bool_or([{' AND '.join(tests)} FOR spelling IN words])" if tests else "true"
    return connection.sql(f"""
        SELECT org_id, name, mentions, sources, spellings FROM memory.main.directory
        WHERE {where} ORDER BY mentions DESC, name
    """)


def spellings(connection: Connection, org_id: str) -> list[Spelling]:
    """As `profiles.spellings`, from the counts that `prepare` made."""
    query = """
        SELECT name, coalesce(records, 0), joined_to, reason
        FROM organization_names LEFT JOIN memory.main.used_names USING (name)
        WHERE org_id = ? ORDER BY 2 DESC, first_fetched, name
    """
    return [Spelling(*row) for row in connection.execute(query, [org_id]).fetchall()]


def held(connection: Connection, names: list[str]) -> set[str]:
    """Those that some version of a record has."""
    query = "SELECT name FROM organization_names WHERE name IN (SELECT unnest(?::VARCHAR[]))"
    return {name for (name,) in connection.execute(query, [names]).fetchall()} if names else set()
