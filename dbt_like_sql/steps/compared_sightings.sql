-- A row for each sighting of a record that did not look the same each time.
-- If a document's reader timed out or crashed, its words are unknown, and the comparison waits for the next sighting.
-- It waits only once, or a document that can never be read would hide every later edit.
-- materialized: step
WITH differing AS (
    SELECT rid FROM {{ ref('record_history') }} WHERE sightings > 1
    GROUP BY rid HAVING min(hash(visible_hash, fields)) <> max(hash(visible_hash, fields))
)

SELECT
    *,
    coalesce(
        has_interrupted_document AND NOT coalesce(
            lag(has_interrupted_document IGNORE NULLS) OVER (PARTITION BY rid ORDER BY place), true
        ),
        false
    ) AS awaits_reading
FROM {{ ref('record_history') }} SEMI JOIN differing USING (rid)
