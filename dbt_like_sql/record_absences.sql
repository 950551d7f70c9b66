-- A row for the first and the second time in a row that a crawl proved a record to be absent.
-- materialized: view
-- unique: db, s, rid, crawl_id
SELECT db, s, rid, crawl_id, listed_at, source_url, last_crawl_id, next_crawl_id, next_seen_at, nth
FROM {{ ref('kept_absences') }}
