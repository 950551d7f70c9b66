-- A row for each event in a record's life.
-- materialized: per_history
WITH first_sightings AS (
    FROM {{ ref('record_history') }} WHERE sightings = 1
    UNION ALL
    FROM {{ ref('record_history') }} WHERE sightings > 1
    QUALIFY row_number() OVER (PARTITION BY rid ORDER BY shown_at, parsed_at, pass_number) = 1
),

events AS (
    SELECT
        db, s, rid, uid, 'added' AS change, crawl_id, first_seen AS changed_at, source_url,
        parts[-1].fetch_id AS fetch_id
    FROM first_sightings

    UNION ALL BY NAME
    SELECT
        db, s, rid, uid, 'changed' AS change, crawl_id, archive_id, pass_number, last_seen AS changed_at, source_url,
        previous_crawl_id, differences, parser_changed, fetch_id, previous_fetch_id, matched_by
    FROM {{ ref('comparisons') }} JOIN {{ ref('record_history') }} USING (rid, place)
    WHERE len(differences) > 0

    UNION ALL BY NAME
    SELECT
        db, s, rid, uid, source_url, last_crawl_id AS previous_crawl_id, last_fetch_id AS previous_fetch_id,
        unnest([
            {
                'change': CASE nth WHEN 1 THEN 'missing' ELSE 'removed' END, 'crawl_id': crawl_id,
                'archive_id': archive_id, 'pass_number': pass_number, 'changed_at': listed_at,
                'listing_url': listing_url, 'fetch_id': NULL, 'matched_by': NULL
            },
            {
                'change': 'restored', 'crawl_id': CASE nth WHEN 1 THEN next_crawl_id END,
                'archive_id': next_archive_id, 'pass_number': next_pass_number, 'changed_at': next_seen_at,
                'listing_url': NULL, 'fetch_id': next_fetch_id, 'matched_by': next_matched_by
            }
        ], recursive := true)
    FROM {{ ref('absences') }}
)

SELECT
    db, s, rid, change, crawl_id, changed_at, source_url, previous_crawl_id, differences, parser_changed,
    -- It names the archived crawl and the id of the time, so that a re-parse or a succession leaves it as it is.
    md5(concat_ws('/', uid, change, archive_id, pass_number)) AS event_id,
    fetch_id, previous_fetch_id, listing_url, matched_by
FROM events
WHERE crawl_id IS NOT NULL
