-- A row for each page as each pass of a crawl saw it.
-- materialized: view
WITH stored_pages AS NOT MATERIALIZED (
    SELECT *, false AS is_repeat FROM {{ source('pages') }}
    UNION ALL BY NAME
    SELECT * EXCLUDE (is_partial) FROM {{ ref('earlier_pages') }}
),

published AS NOT MATERIALIZED (
    SELECT * REPLACE (fields::JSON AS fields, metadata::JSON AS metadata, coalesce(pass_number, 0) AS pass_number)
    FROM stored_pages
    -- A crawl's row is written last, so pages without one are still being published.
    WHERE crawl_id IN (SELECT crawl_id FROM {{ ref('crawls') }})
),

-- A page that the site said was unchanged keeps its data in the crawl that first stored it.
unchanged AS NOT MATERIALIZED (
    FROM published WHERE data_elsewhere
),

first_stored AS (
    SELECT data_hash, any_value(data) AS data, any_value(blob) AS blob
    FROM stored_pages
    WHERE NOT data_elsewhere AND data_hash IN (SELECT data_hash FROM unchanged)
    GROUP BY data_hash
)

SELECT * EXCLUDE (data_elsewhere) FROM published WHERE NOT data_elsewhere
UNION ALL BY NAME
SELECT unchanged.* EXCLUDE (data_elsewhere, data, blob), first_stored.data, first_stored.blob
FROM unchanged LEFT JOIN first_stored USING (data_hash)
