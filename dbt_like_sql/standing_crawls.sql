-- A row for each crawl that no re-parse has superseded. A re-parse counts only if it is complete.
-- materialized: view
-- unique: crawl_id
SELECT *
FROM {{ ref('crawls') }}
WHERE status = 'complete' OR archive_id = crawl_id
QUALIFY finished_at >= coalesce(
    max(finished_at) FILTER (status = 'complete') OVER (PARTITION BY db, s, archive_id), finished_at
)
