-- A row for each record as each current crawl saw it. `is_whole` is false if one of its pages failed or went.
-- A crawl that was run again has a row for each different version that it saw.
-- materialized: view
-- not_null: rid, fetched_at, is_whole
SELECT
    db, s, crawl_id, rid, uid, rdate, listing_date, source_url, fetched_at, seen_at, pages, visible_hash, fields, text,
    is_whole, parsed_at, parser, place, version
FROM {{ ref('versioned_sightings') }}
QUALIFY NOT is_earlier OR pass_number = max(pass_number) OVER (PARTITION BY db, s, rid, crawl_id) OR (
    is_whole AND (crawl_id, is_whole, version, coalesce(fields::VARCHAR, visible_hash))
        IS DISTINCT FROM lead((crawl_id, is_whole, version, coalesce(fields::VARCHAR, visible_hash)))
            OVER (PARTITION BY db, s, rid ORDER BY place)
)
UNION ALL
FROM {{ ref('repeated_sightings') }}
