-- A row for each sighting that counts, without its content: its place, its version, the time until the next,
-- and the days within which the site filed it. A sighting with a failed page belongs to the version before it.
-- materialized: per_history
SELECT
    db, s, rid, stored_rid, crawl_id, pass_number, is_earlier, has_failed_page, written_for, ends_run,
    place, is_whole, is_separate_import, first_seen, last_seen, version, is_unconfirmed, was_reread,
    CASE WHEN has_stale_page OR {{ has_merged_versions }} THEN fields END AS merged_fields,
    listed_at, is_listed, held_from, held_to, is_filed_by_date, found_by, pages,
    parts[1].label AS label,
    next.crawl_id AS next_crawl_id, next.listed_at AS next_listed_at,
    absence.missing_at, absence.removed_at
FROM {{ ref('judged_sightings') }}
LEFT JOIN (
    SELECT rid, last_listed_at AS listed_at, min(moment) AS missing_at, max(moment) FILTER (nth = 2) AS removed_at
    FROM {{ ref('absences') }}
    GROUP BY ALL
) AS absence USING (rid, listed_at)
