-- A row for each event in a record's life: added, changed, missing, removed or restored.
-- materialized: view
-- unique: event_id
-- unique as unique_db_s_rid_crawl_id_change: db, s, rid, crawl_id, change, changed_at
-- check: change IN ('added', 'changed', 'missing', 'removed', 'restored')
WITH listings AS (
    -- An absence leads to the listing on which the record last stood, or else to the crawl's first.
    SELECT crawl_id, listing_url, arg_max(fetch_id, url = listing_url) AS fetch_id
    FROM (SELECT DISTINCT crawl_id, listing_url FROM {{ ref('absences') }})
    JOIN {{ ref('absence_evidence') }} USING (crawl_id)
    WHERE is_listing AND (is_first OR url = listing_url)
    GROUP BY ALL
)

SELECT
    db, s, rid, change, crawl_id, changed_at, source_url, previous_crawl_id, differences, parser_changed, event_id,
    coalesce(event.fetch_id, listings.fetch_id) AS fetch_id, previous_fetch_id, matched_by
FROM {{ ref('events') }} AS event LEFT JOIN listings USING (crawl_id, listing_url)
