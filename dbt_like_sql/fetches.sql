-- A row for each request, with the raw body, headers and SHA-256 of its response, or its error.
-- materialized: view
-- unique: fetch_id
-- check: status IS NOT NULL OR error IS NOT NULL
{%- set columns = 'response.* EXCLUDE (slot, file, row_number) REPLACE (response.headers::JSON AS headers, indexed.fetch_id AS fetch_id' %}
WITH indexed AS NOT MATERIALIZED (
    -- Joining on the file's name lets DuckDB open only the files of the requests that are asked for.
    SELECT fetch_id, body_in, {{ file_of('fetches') }} AS file FROM {{ ref('fetch_index') }}
)

SELECT {{ columns }})
FROM {{ source('fetches') }} AS response
JOIN indexed ON indexed.file = response.file AND indexed.fetch_id = response.fetch_id
WHERE body_in IS NULL
UNION ALL
SELECT {{ columns }}, holder.body AS body)
FROM {{ source('shared_fetches') }} AS response
JOIN indexed ON indexed.file = response.file AND indexed.fetch_id = response.fetch_id
LEFT JOIN {{ source('shared_fetches') }} AS holder ON holder.fetch_id = body_in
WHERE body_in IS NOT NULL
