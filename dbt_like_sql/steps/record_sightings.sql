-- A row for each kept sighting, once. One that begins a run of equal sightings and also ends it is kept twice.
-- materialized: view
WITH last_of_runs AS (
    FROM {{ ref('sightings') }} WHERE ends_run
)

FROM {{ ref('sightings') }} ANTI JOIN last_of_runs USING (crawl_id, pass_number, rid) WHERE NOT ends_run
UNION ALL
FROM last_of_runs
