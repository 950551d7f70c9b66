-- A row for each request, without its body. That is in the row `holder_number` of the file of `holder_crawl_id`.
-- materialized: per_crawl
SELECT
    * EXCLUDE (slot, redirect_statuses, body, file, row_number, body_in) REPLACE (headers::JSON AS headers),
    coalesce(split(body_in, '/')[1], crawl_id) AS holder_crawl_id,
    coalesce(split(body_in, '/')[2]::BIGINT, row_number) AS holder_number
FROM (
    -- A body that the site sent again is stored once. After a 304 there is no body to show.
    SELECT *, CASE WHEN status <> 304 THEN same_as END AS body_in FROM {{ source('fetches') }}
)
WHERE crawl_id IN (SELECT crawl_id FROM {{ ref('crawls') }})
