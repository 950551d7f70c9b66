-- A row for each of `listed_intervals`. One that `is_unchanged_run` begins a run of equal sightings, so the record was listed throughout.
-- materialized: view
SELECT kept.*, is_continued AND NOT ends_run AS is_unchanged_run
FROM {{ ref('listed_intervals') }} AS kept
JOIN {{ ref('counted_crawls') }} USING (crawl_id)
