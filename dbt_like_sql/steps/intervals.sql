-- A row for each sighting in a listing. `is_unchanged_run` marks the first of a run of equal ones, so the record was
-- listed throughout.
-- materialized: view
SELECT placed.*, is_continued AND NOT ends_run AS is_unchanged_run
FROM {{ ref('placed_sightings') }} AS placed
JOIN {{ ref('counted_crawls') }} USING (crawl_id)
WHERE NOT is_separate_import
