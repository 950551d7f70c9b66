-- A row for each address that shows something not to be there: a listing of a crawl's last pass, or a gone page.
-- materialized: per_crawl
WITH responses AS (
    SELECT
        crawl.db, crawl.s, crawl.crawl_id, address AS url, role <> 'page' AS is_listing,
        arg_min(response.fetch_id, response.fetched_at) AS fetch_id,
        min(response.fetched_at) AS fetched_at
    -- A page cites the address that answered, or the one that was asked for.
    FROM (SELECT *, unnest(list_distinct([final_url, url])) AS address FROM {{ source('fetches') }}) AS response
    JOIN {{ ref('crawls') }} AS crawl ON crawl.archive_id = response.crawl_id
    WHERE CASE role
        WHEN 'page' THEN response.status IN (404, 410)
        WHEN 'prime' THEN false
        ELSE proves_absence AND response.fetched_at >= listed_at - INTERVAL 1 MILLISECOND
    END
    GROUP BY ALL
)

SELECT *, row_number() OVER (PARTITION BY crawl_id, is_listing ORDER BY fetched_at, url) = 1 AS is_first FROM responses
