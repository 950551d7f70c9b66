-- A row for each crawl, with what history needs to know of its listings.
-- materialized: per_crawl
-- unique: crawl_id
WITH other_days AS (
    SELECT DISTINCT crawl_id
    FROM {{ source('pages') }} JOIN {{ ref('crawls') }} USING (crawl_id)
    WHERE mode = 'date' AND listing_date::DATE NOT BETWEEN from_date AND to_date
        AND NOT list_contains(held_passes, coalesce(pass_number, 0))
)

SELECT
    db, s, crawl_id,
    coalesce((settings ->> 'snapshot')::BOOLEAN, false) AS is_snapshot,
    crawl_id IN (FROM other_days) AS lists_other_days,
    len([
        problem FOR problem IN problems IF NOT problem.is_error AND regexp_matches(problem.kind, '^HTTP 4|^disallowed')
    ]) > 0 AS has_gone_pages
FROM {{ ref('crawls') }}
