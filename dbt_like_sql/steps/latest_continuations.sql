-- A row for each source whose latest crawl continues the one before it.
-- materialized: step
SELECT {{ file_of('page_references') }} AS file, moment, backdating, from_date, to_date, is_snapshot
FROM {{ ref('counted_crawls') }}
WHERE is_latest AND continues IS NOT NULL
