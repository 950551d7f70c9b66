-- A row for each row of a file that could not be read when its record was last listed, with its raw text and the reason.
-- materialized: view
-- not_null: rid, text, reason
WITH unread AS (
    SELECT
        db, s, rid AS stored_rid, crawl_id, pass_number, url, fetch_id,
        data ->> 'unread_row' AS text, metadata ->> 'reason' AS reason
    FROM {{ ref('page_sightings') }} WHERE label = 'unread row'
)

SELECT db, s, rid, text, reason, url AS source_url, fetch_id, crawl_id
FROM unread JOIN (
    SELECT DISTINCT db, s, rid, stored_rid, crawl_id, pass_number FROM {{ ref('placed_sightings') }}
    WHERE next_crawl_id IS NULL AND missing_at IS NULL
) USING (db, s, stored_rid, crawl_id, pass_number)
