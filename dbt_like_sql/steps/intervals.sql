-- A row for each of `kept_intervals`. One that `goes_on` begins a run of equal sightings, so the record was listed throughout.
-- materialized: view
SELECT kept.*, is_continued AND NOT ends_run AS goes_on
FROM {{ ref('kept_intervals') }} AS kept
JOIN {{ ref('counted_crawls') }} USING (crawl_id)
