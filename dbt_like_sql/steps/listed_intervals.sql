-- A row for each sighting of a record, with the time until the next and the days within which the site filed it.
-- materialized: per_history
SELECT
    db, s, rid, crawl_id, listed_at, is_listed, held_from, held_to, is_filed_by_date, found_by, written_for, ends_run,
    parts[1].label AS label,
    next.listed_at AS next_listed_at,
    absence.missing_at, absence.removed_at
FROM {{ ref('record_history') }}
LEFT JOIN (
    SELECT rid, last_listed_at AS listed_at, min(moment) AS missing_at, max(moment) FILTER (nth = 2) AS removed_at
    FROM {{ ref('absences') }}
    GROUP BY ALL
) AS absence USING (rid, listed_at)
WHERE NOT is_separate_import
