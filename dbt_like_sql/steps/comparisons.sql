-- A row for each compared sighting, with its version and what the source changed. `ijf_crawl/changes/` works these out.
-- materialized: step
-- It reads {{ ref('compared_sightings') }} and {{ ref('page_sightings') }}.
FROM {{ source('comparisons') }}
