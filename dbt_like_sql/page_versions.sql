-- A row for each page as each crawl saved it, earlier versions included.
-- materialized: view
-- not_null: rid, uid, label, url, fetched_at, fetch_id
SELECT {{ page_columns }}
FROM {{ ref('page_sightings') }} AS page
-- A crawl's row is written last, so pages without one are still being published.
WHERE NOT is_repeat AND crawl_id IN (SELECT crawl_id FROM {{ ref('crawls') }})
