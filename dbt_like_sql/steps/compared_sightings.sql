-- A row for each sighting of a record that was seen more than once.
-- If a document's reader timed out or crashed, its words are unknown, and the comparison waits for the next sighting.
-- It waits only once, or a document that can never be read would hide every later edit.
-- materialized: view
SELECT *, false AS awaits_reading
FROM {{ ref('record_history') }}
WHERE sightings > 1 AND has_interrupted_document IS NULL
UNION ALL
SELECT
    *,
    has_interrupted_document
        AND NOT lag(has_interrupted_document, 1, true) OVER (PARTITION BY db, s, rid ORDER BY place)
FROM {{ ref('record_history') }}
WHERE sightings > 1 AND has_interrupted_document IS NOT NULL
