-- A row for each page of a record that was added, went or came back, or was edited in a way that is no edit of the record.
-- materialized: view
-- check: change IN ('added', 'gone', 'returned', 'edited')
SELECT
    page.db, page.s, rid, change, label, page.url, changed_at, page.crawl_id, previous_crawl_id,
    coalesce(page.fetch_id, gone.fetch_id) AS fetch_id,
    previous_fetch_id
FROM {{ ref('page_events') }} AS page
LEFT JOIN (FROM {{ ref('absence_evidence') }} WHERE NOT is_listing) AS gone USING (crawl_id, url)
