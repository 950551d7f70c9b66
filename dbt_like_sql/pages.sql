-- A row for each current page of a record. `fetch_id` leads to its evidence in `fetches`.
-- materialized: view
-- check: uid = md5(db || '/' || s || '/' || rid)
SELECT * EXCLUDE (pass_number, is_repeat)
FROM {{ ref('page_sightings') }}
SEMI JOIN {{ ref('current_versions') }} USING (db, s, rid, crawl_id, pass_number)
