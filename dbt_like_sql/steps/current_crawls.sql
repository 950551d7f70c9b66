-- A row for each crawl that no re-parse has superseded.
-- materialized: view
FROM {{ ref('crawls') }} SEMI JOIN {{ ref('counted_crawls') }} USING (crawl_id)
