-- A row for each sighting of a record that did not look the same each time.
-- materialized: view
FROM {{ ref('record_history') }}
WHERE rid IN (
    SELECT rid FROM {{ ref('record_history') }} WHERE sightings > 1
    GROUP BY rid HAVING min(hash(visible_hash, fields, stored_rid)) <> max(hash(visible_hash, fields, stored_rid))
)
