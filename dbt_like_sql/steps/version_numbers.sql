-- A row for each sighting of a record that did not look the same each time, with the number of its version.
-- A new version begins when the source changes what the record says. Only whole sightings are compared, so a page
-- that is gone for a while makes no version, and neither does a dead link that comes to life.
-- materialized: step
-- empty_without: steps.compared_sightings
-- columns: rid VARCHAR, place BIGINT, version BIGINT
WITH page_changes AS (
    SELECT rid, place, bool_or(change <> 'returned') AS is_more_than_return FROM {{ ref('page_events') }} GROUP BY ALL
),

beginnings AS (
    SELECT rid, place
    FROM (
        -- A page whose text was not kept is known only by its markup, in which a token may differ.
        SELECT *, [part.visible_hash FOR part IN parts IF part.has_text OR part.document IS NOT NULL] AS read_pages
        FROM {{ ref('compared_sightings') }}
    )
    LEFT JOIN page_changes USING (rid, place)
    LEFT JOIN (SELECT rid, place, true AS is_edit FROM {{ ref('record_edits') }}) USING (rid, place)
    WHERE is_whole
    WINDOW history AS (PARTITION BY rid ORDER BY place)
    QUALIFY is_edit OR (lag(place) OVER history IS NOT NULL AND NOT {{ has_regained_page }} AND (
        fields::VARCHAR IS DISTINCT FROM lag(fields::VARCHAR) OVER history
        OR is_more_than_return
        OR (is_more_than_return IS NOT NULL AND read_pages <> lag(read_pages) OVER history)
    ))
)

SELECT rid, place, 1 + count(beginnings.rid) OVER (PARTITION BY rid ORDER BY place) AS version
FROM {{ ref('compared_sightings') }} LEFT JOIN beginnings USING (rid, place)
