-- A row for each crawl that no complete re-parse of its responses has superseded.
-- materialized: view
-- unique: crawl_id
SELECT *
FROM {{ ref('crawls') }}
QUALIFY finished_at >= coalesce(
    max(finished_at) FILTER (status = 'complete') OVER (PARTITION BY db, s, archive_id), finished_at
)
