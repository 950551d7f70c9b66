-- A row for each record, in its latest whole version. A record that the site has removed stays, with `removed_at`.
-- materialized: view
-- unique: uid
-- not_null: rid, first_seen, last_seen
-- check: first_seen <= last_seen
WITH removed AS (
    SELECT db, s, rid, listed_at AS removed_at FROM {{ ref('record_absences') }} WHERE nth = 2 AND next_crawl_id IS NULL
)

SELECT * EXCLUDE (pass_number) FROM {{ ref('current_versions') }} LEFT JOIN removed USING (db, s, rid)
