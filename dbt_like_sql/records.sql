-- A row for each record, in its latest whole version. A record that the site has removed stays here.
-- materialized: view
-- unique: uid
-- not_null: rid, first_seen, last_seen
-- check: first_seen <= last_seen
SELECT
    db, s, rid,
    any_value(uid) AS uid,
{%- for column in ['rdate', 'fields', 'source_url', 'crawl_id', 'is_whole'] %}
    arg_max_null({{ column }}, (is_whole, fetched_at, parsed_at)) AS {{ column }},
{%- endfor %}
    min(fetched_at) AS first_seen,
    max(seen_at) AS last_seen
FROM {{ ref('record_versions') }}
GROUP BY db, s, rid
