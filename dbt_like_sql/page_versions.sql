-- A row for each page as each crawl saved it, earlier versions included.
-- materialized: view
-- not_null: rid, uid, label, url, fetched_at, fetch_id
SELECT * EXCLUDE (pass_number, is_repeat) FROM {{ ref('page_sightings') }} WHERE NOT is_repeat
