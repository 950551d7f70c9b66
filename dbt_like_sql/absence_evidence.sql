-- A row for each response that shows something not to be there: a listing of a crawl's last pass, or a gone page.
-- materialized: per_crawl
SELECT
    crawl.db, crawl.s, crawl.crawl_id, response.fetch_id, response.fetched_at, response.final_url AS url,
    role <> 'page' AS is_listing
FROM {{ source('fetches') }} AS response
JOIN {{ ref('crawls') }} AS crawl ON crawl.archive_id = response.crawl_id
WHERE CASE role
    WHEN 'page' THEN response.status IN (404, 410)
    WHEN 'prime' THEN false
    ELSE proves_absence AND response.fetched_at >= listed_at - INTERVAL 1 MILLISECOND
END
