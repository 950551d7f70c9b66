-- A row for each record as in `latest_versions`, but from the latest crawl if that saw it again by reference.
-- materialized: view
{%- if not has_shared_pages %}
FROM {{ ref('latest_versions') }}
{%- else %}
WITH continuations AS (
    SELECT {{ file_of('page_references') }} AS file, moment, backdating, from_date, to_date, is_snapshot
    FROM {{ ref('counted_crawls') }}
    WHERE is_latest AND continues IS NOT NULL
),

latest AS (
    SELECT reference.*, moment, backdating, CASE WHEN from_date = to_date AND NOT is_snapshot THEN from_date END AS day
    FROM {{ ref('page_references') }} AS reference
    JOIN continuations USING (file)
)

SELECT version.* REPLACE (
    coalesce(reference.crawl_id, version.crawl_id) AS crawl_id,
    coalesce(reference.pass_number, version.pass_number) AS pass_number,
    coalesce(reference.url, source_url) AS source_url,
    coalesce(reference.fetched_at + to_microseconds(backdating), last_seen) AS last_seen,
    coalesce(reference.day, version.day) AS day
)
FROM {{ ref('latest_versions') }} AS version
LEFT JOIN latest AS reference
    ON {{ is_in_run('location.stored_in', 'location.row_number') }} AND reference.moment > last_listed_at
{%- endif %}
