-- A row for each page that an earlier pass of a crawl saw, of a record that a later pass saw again.
-- materialized: view
WITH repeats AS (
    SELECT DISTINCT crawl_id, rid, data_hash FROM {{ source('earlier_pages') }} WHERE is_repeat
),

-- A page that a later pass has too is stored without its text.
originals AS (
    SELECT crawl_id, rid, data_hash, text, visible_text, metadata FROM {{ source('pages') }}
    SEMI JOIN repeats USING (crawl_id, rid, data_hash)
    UNION ALL
    SELECT crawl_id, rid, data_hash, text, visible_text, metadata FROM {{ source('earlier_pages') }} WHERE NOT is_repeat
)

SELECT earlier.* REPLACE (
{%- for column in ['text', 'visible_text', 'metadata'] %}
    coalesce(earlier.{{ column }}, original.{{ column }}) AS {{ column }}{{ ',' if not loop.last }}
{%- endfor %}
)
FROM {{ source('earlier_pages') }} AS earlier
LEFT JOIN (SELECT DISTINCT ON (crawl_id, rid, data_hash) * FROM originals) AS original USING (crawl_id, rid, data_hash)
