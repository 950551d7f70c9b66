-- A row for each event in a record's life: added, changed, missing, removed or restored.
-- materialized: view
-- unique: event_id
-- unique as unique_db_s_rid_crawl_id_change: db, s, rid, crawl_id, change, changed_at
-- check: change IN ('added', 'changed', 'missing', 'removed', 'restored')
WITH listings AS (
    FROM {{ ref('absence_evidence') }} WHERE is_listing
),

-- A record that was known under a former id is not new.
renamed AS (
    SELECT db, s, record.rid, former.first_seen
    FROM (SELECT db, s, rid, fields ->> 'former_rid' AS former_rid FROM {{ ref('kept_versions') }} WHERE {{ has_former_rids }})
        AS record
    JOIN (SELECT db, s, rid AS former_rid, first_seen FROM {{ ref('kept_versions') }} WHERE {{ has_former_rids }})
        AS former USING (db, s, former_rid)
),

events AS (
    FROM {{ ref('kept_events') }} AS event
    ANTI JOIN {{ ref('rereadings') }} USING (event_id)
    ANTI JOIN renamed
        ON (renamed.db, renamed.s, renamed.rid) = (event.db, event.s, event.rid)
        AND change = 'added' AND renamed.first_seen < changed_at
)

SELECT
    event.db, event.s, rid, change, event.crawl_id, changed_at, source_url, previous_crawl_id, differences,
    parser_changed, event_id,
    -- An absence leads to the listing on which the record last stood, or else to the crawl's first.
    coalesce(event.fetch_id, same_listing.fetch_id, first_listing.fetch_id) AS fetch_id,
    previous_fetch_id
FROM events AS event
LEFT JOIN listings AS same_listing ON same_listing.crawl_id = event.crawl_id AND same_listing.url = listing_url
LEFT JOIN (FROM listings WHERE is_first) AS first_listing ON first_listing.crawl_id = event.crawl_id
