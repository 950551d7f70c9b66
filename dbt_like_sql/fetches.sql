-- A row for each request, with the raw body, headers and SHA-256 of its response, or its error.
-- materialized: view
-- unique: fetch_id
-- check: status IS NOT NULL OR error IS NOT NULL
SELECT * EXCLUDE (slot) REPLACE (headers::JSON AS headers)
FROM {{ source('fetches') }}
WHERE crawl_id IN (SELECT archive_id FROM {{ ref('crawls') }})
