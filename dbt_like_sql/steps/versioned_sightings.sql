-- A row for each sighting that counts, with its content, its place in the history and its version.
-- materialized: view
SELECT
    placed.rid, md5(db || '/' || s || '/' || placed.rid) AS uid,
    sighting.* EXCLUDE (rid, uid) REPLACE (coalesce(merged_fields, sighting.fields) AS fields),
    place, version, is_whole, is_unconfirmed, first_seen, last_seen, placed.listed_at, next_crawl_id, next_listed_at,
    is_continued AND NOT sighting.ends_run AS is_unchanged_run, finished_at AS parsed_at, parser
FROM {{ ref('sightings') }} AS sighting
JOIN {{ ref('placed_sightings') }} AS placed
    USING (db, s, stored_rid, crawl_id, pass_number, is_earlier, has_failed_page, written_for)
JOIN {{ ref('counted_crawls') }} USING (db, s, crawl_id)
