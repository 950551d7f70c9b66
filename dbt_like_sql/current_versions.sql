-- A row for each record, with its latest whole version or, if it has none, its latest.
-- materialized: view
-- unique: db, s, rid
SELECT
    db, s, rid,
    any_value(uid) AS uid,
{%- for column in ['rdate', 'fields', 'source_url', 'crawl_id', 'is_whole', 'pass_number'] %}
    arg_max_null({{ column }}, (is_whole, place)) AS {{ column }},
{%- endfor %}
    min(first_seen) AS first_seen,
    max(last_seen) AS last_seen
FROM {{ ref('record_history') }}
GROUP BY db, s, rid
