-- A row for each page as each pass of a crawl saw it. `stored_in` and `row_number` say where it is stored.
-- materialized: view
{%- if not has_shared_pages %}
SELECT
    * EXCLUDE (data_elsewhere, file) REPLACE (coalesce(pass_number, 0) AS pass_number),
    crawl_id AS stored_in, false AS is_earlier, false AS is_partial, false AS is_repeat
FROM {{ source('pages') }} WHERE NOT data_elsewhere
{%- else %}
SELECT * EXCLUDE (data_elsewhere, file) REPLACE (
    coalesce(pass_number, 0) AS pass_number,
    coalesce(is_earlier, false) AS is_earlier,
    coalesce(is_partial, false) AS is_partial,
    coalesce(is_repeat, false) AS is_repeat
)
FROM (
    SELECT *, crawl_id AS stored_in FROM {{ source('pages') }} WHERE NOT data_elsewhere
    UNION ALL BY NAME
    FROM {{ ref('indirect_pages') }}
)
{%- endif %}
