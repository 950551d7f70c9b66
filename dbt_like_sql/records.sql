-- A row for each record, in its latest version and under its latest id. A record that the site has removed stays, with `removed_at`.
-- materialized: view
-- unique: uid
-- not_null: rid, first_seen, last_seen
-- check: first_seen <= last_seen
SELECT db, s, rid, uid, rdate, fields, source_url, crawl_id, is_whole, first_seen, last_seen, removed_at,
    stale_fields, former_rids
FROM {{ ref('current_versions') }}
