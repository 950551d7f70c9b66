-- A row for each request, which says in which crawl's file it is. `body_in` holds a body that the site sent again.
-- materialized: per_crawl
SELECT db, s, crawl_id, fetch_id, CASE WHEN status <> 304 THEN same_as END AS body_in
FROM {{ source('fetches') }}
WHERE crawl_id IN (SELECT crawl_id FROM {{ ref('crawls') }})
