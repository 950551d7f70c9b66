-- A row for each crawl that no re-parse has superseded. A re-parse counts only if it is complete.
-- materialized: view
-- unique: crawl_id
SELECT crawl.*
FROM {{ ref('crawls') }} AS crawl
-- This holds whatever the clocks said. A crawl that was resumed after its re-parse has more requests, and stands.
ANTI JOIN {{ ref('crawls') }} AS reparse ON reparse.supersedes = crawl.crawl_id AND reparse.requests >= crawl.requests
WHERE status = 'complete' OR archive_id = crawl_id
QUALIFY finished_at >= coalesce(
    max(finished_at) FILTER (status = 'complete') OVER (PARTITION BY db, s, archive_id), finished_at
)
