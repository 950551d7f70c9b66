-- A row for each record as each crawl last saw it, with the fields of its pages merged.
-- materialized: view
-- unique: crawl_id, rid
{%- set columns = 'db, s, crawl_id, rid, uid, rdate, listing_date, source_url, fetched_at, seen_at, pages, visible_hash, fields, text' %}
SELECT {{ columns }}, NOT has_failed_page AS is_whole FROM {{ ref('record_sightings') }} WHERE NOT is_earlier
UNION ALL
SELECT {{ columns }}, is_whole FROM {{ ref('repeated_sightings') }}
