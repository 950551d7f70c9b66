-- A row for each sighting that counts, with its content, its place in the history and its version.
-- materialized: view
SELECT
    sighting.* REPLACE (coalesce(merged_fields, sighting.fields) AS fields),
    place, version, is_whole, first_seen, last_seen, placed.listed_at, next_crawl_id, next_listed_at,
    is_continued AND NOT sighting.ends_run AS is_unchanged_run, finished_at AS parsed_at, parser, parser_code
FROM {{ ref('sightings') }} AS sighting
JOIN {{ ref('placed_sightings') }} AS placed
    USING (db, s, rid, crawl_id, pass_number, is_earlier, has_failed_page, written_for)
JOIN {{ ref('counted_crawls') }} USING (db, s, crawl_id)
