-- A row for each page of a record that was added, went, came back, or was edited while the record's fields were not.
-- materialized: view
-- check: change IN ('added', 'gone', 'returned', 'edited')
WITH of_same_bytes AS (
    SELECT page.fetch_id, previous_fetch_id
    FROM {{ ref('page_events') }} AS page
    JOIN {{ ref('fetch_index') }} AS now USING (fetch_id)
    JOIN {{ ref('fetch_index') }} AS before ON before.fetch_id = previous_fetch_id
    WHERE parser_changed
    GROUP BY ALL HAVING bool_and(now.sha256 = before.sha256)
)

SELECT
    page.db, page.s, rid, change, label, page.url, changed_at, page.crawl_id, previous_crawl_id,
    coalesce(page.fetch_id, gone.fetch_id) AS fetch_id,
    previous_fetch_id
FROM {{ ref('page_events') }} AS page
-- Another parser may cut another section from the same response.
ANTI JOIN of_same_bytes USING (fetch_id, previous_fetch_id)
LEFT JOIN (FROM {{ ref('absence_evidence') }} WHERE NOT is_listing) AS gone USING (crawl_id, url)
-- Another parser may follow other links, so then a page has only gone if the site says so.
WHERE NOT (change = 'gone' AND parser_changed AND gone.fetch_id IS NULL)
