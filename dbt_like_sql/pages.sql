-- A row for each current page of a record. `fetch_id` leads to its evidence in `fetches`.
-- materialized: view
-- check: uid = md5(db || '/' || s || '/' || rid)
SELECT *
FROM {{ ref('page_versions') }}
SEMI JOIN {{ ref('records') }} USING (db, s, rid, crawl_id)
