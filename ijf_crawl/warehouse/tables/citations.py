"""Makes the pages that earlier formats stored under a signed address cite the one that was asked for.

Their files stay as they are, because the archive's digest covers them. New pages get this from `Fetch.cited_url`.
"""

import logging

from ijf_crawl.errors import IjfError
from ijf_crawl.protocol import secrets
from ijf_crawl.store.parquet import Row, row_groups
from ijf_crawl.store.root import Root
from ijf_crawl.warehouse.sql import file_list, quoted

log = logging.getLogger(__name__)

#: Among a source's files by table, the `fetches` files of such crawls.
SIGNED_FETCHES = "signed_fetches"
_CITES_ASKED_SINCE_FORMAT = 3


def cites_signed_addresses(root: Root, fetches: str, crawl: Row) -> bool:
    if crawl["format_version"] >= _CITES_ASKED_SINCE_FORMAT:
        return False
    try:
        groups = row_groups(root.for_some_columns(fetches), ["final_url"])
        return any(secrets.has_signature(url or "") for group in groups for url in group["final_url"].to_pylist())
    except IjfError as damage:
        log.warning("%s", damage)
        return True  # It is looked at again once it is restored.


def with_asked_addresses(pages: str, fetches: list[str]) -> str:
    kept = (
        f"[pair FOR pair IN string_split(url[instr(url, '?') + 1:], '&') IF NOT {_has('pair', secrets.SIGNING_PAIR)}]"
    )
    asked = f"""
        SELECT fetch_id, final_url, CASE
            WHEN {_is_signed("url")} AND {_has("url", secrets.GRANT)}
            THEN rtrim(split_part(url, '?', 1) || '?' || coalesce(array_to_string({kept}, '&'), ''), '?') ELSE url
        END AS url
        FROM read_parquet({file_list(fetches)}, hive_partitioning = false, union_by_name = true)
        WHERE {_is_signed("final_url")}
    """
    return f"""
        WITH asked AS ({asked})
        SELECT page.* REPLACE (coalesce(own.url, page.url) AS url, coalesce(above.url, page.parent_url) AS parent_url)
        FROM ({pages}) AS page
        LEFT JOIN asked AS own ON own.fetch_id = page.fetch_id AND own.final_url = page.url
        LEFT JOIN (SELECT final_url, min(url) AS url FROM asked GROUP BY ALL) AS above
            ON above.final_url = page.parent_url
    """


def _is_signed(url: str) -> str:
    return f"({_has(url, secrets.SIGNATURE)} OR ({_has(url, secrets.DIGEST)} AND {_has(url, secrets.EXPIRY)}))"


def _has(text: str, pattern: str) -> str:
    return f"regexp_matches({text}, {quoted(pattern)})"
