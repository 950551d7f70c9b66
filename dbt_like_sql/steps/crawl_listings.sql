-- A row for each crawl, with what history needs to know of its listings.
-- materialized: per_crawl
-- unique: crawl_id
WITH other_days AS (
{%- if has_only_snapshots %}
    -- A snapshot asks for no days, so its pages need not be opened.
    SELECT NULL::VARCHAR AS crawl_id WHERE false
{%- else %}
    SELECT DISTINCT crawl_id
    FROM {{ ref('page_sightings') }} JOIN {{ ref('crawls') }} USING (crawl_id)
    WHERE mode = 'date' AND (settings ->> 'snapshot') IS DISTINCT FROM 'true'
        AND listing_date::DATE NOT BETWEEN from_date AND to_date
        AND NOT list_contains(held_passes, pass_number)
{%- endif %}
)

SELECT
    db, s, crawl_id,
    coalesce((settings ->> 'snapshot')::BOOLEAN, false) AS is_snapshot,
    is_snapshot OR (settings ->> 'conditional')::BOOLEAN AS stores_once,
    (settings ->> 'kept_days')::INTEGER AS kept_days,
    crawl_id IN (FROM other_days) AS lists_other_days,
    len([
        problem FOR problem IN problems IF NOT problem.is_error AND regexp_matches(problem.kind, '^HTTP 4|^disallowed')
    ]) > 0 AS has_gone_pages
FROM {{ ref('crawls') }}
