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
),

-- A record that was known under a former id is not new.
renamed AS (
    SELECT db, s, record.rid, former.first_seen
    FROM (SELECT db, s, rid, fields ->> 'former_rid' AS former_rid FROM {{ ref('latest_versions') }} WHERE {{ has_former_rids }})
        AS record
    JOIN (SELECT db, s, rid AS former_rid, first_seen FROM {{ ref('latest_versions') }} WHERE {{ has_former_rids }})
        AS former USING (db, s, former_rid)
),

events AS (
    FROM {{ ref('events') }} AS event
    ANTI JOIN {{ ref('rereadings') }} USING (event_id)
    ANTI JOIN renamed
        ON (renamed.db, renamed.s, renamed.rid) = (event.db, event.s, event.rid)
        AND change = 'added' AND renamed.first_seen < changed_at
)

SELECT
    db, s, rid, change, crawl_id, changed_at, source_url, previous_crawl_id, differences, parser_changed, event_id,
    coalesce(event.fetch_id, listings.fetch_id) AS fetch_id, previous_fetch_id
FROM events AS event LEFT JOIN listings USING (crawl_id, listing_url)
