-- A row for each distinct version of a record, numbered from 1. A new one begins when the source changes what the
-- record says. A page that is gone for a while makes no version.
-- materialized: view
-- unique: db, s, rid, version
-- check: first_seen <= last_seen
WITH spans AS (
    SELECT
        db, s, rid, version,
        -- The first sighting with all of its pages stands for it or, if none is whole, the latest.
        arg_min(place, (has_failed_page, NOT is_whole, CASE WHEN is_whole THEN -pages ELSE -place END, place)) AS place,
        coalesce(min(first_seen) FILTER (NOT has_failed_page), min(first_seen)) AS first_seen,
        max(last_seen) AS last_seen,
        coalesce(bool_or(is_unconfirmed), false) AS is_unconfirmed,
        version = max(version) OVER (PARTITION BY db, s, rid) AS is_latest
    FROM {{ ref('placed_sightings') }}
    GROUP BY db, s, rid, version
)

SELECT
    db, s, rid, span.version, sighting.fields, span.first_seen,
    -- The open end of a run of sightings by reference is not kept, and the record has it.
    CASE WHEN is_unchanged_since THEN greatest(span.last_seen, record.last_seen) ELSE span.last_seen END AS last_seen,
    is_latest, sighting.is_whole, sighting.rdate, text, sighting.source_url, sighting.crawl_id,
    parts[-1].fetch_id AS fetch_id, place, span.is_unconfirmed
FROM (
    SELECT *, last_seen = max(last_seen) OVER (PARTITION BY db, s, rid) AS is_unchanged_since FROM spans
) AS span
JOIN {{ ref('versioned_sightings') }} AS sighting USING (db, s, rid, place)
JOIN {{ ref('current_versions') }} AS record USING (db, s, rid)
