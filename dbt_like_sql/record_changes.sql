-- A row for each event in a record's life: added, changed, missing, removed or restored.
-- materialized: view
-- unique: event_id
-- unique as unique_db_s_rid_crawl_id_change: db, s, rid, crawl_id, change, changed_at
-- check: change IN ('added', 'changed', 'missing', 'removed', 'restored')
WITH first_sightings AS (
    SELECT
        db, s, rid, uid,
        arg_min(
            {'crawl_id': crawl_id, 'at': first_seen, 'source_url': source_url, 'fetch_id': parts[-1].fetch_id},
            (shown_at, parsed_at, pass_number)
        ) AS first
    FROM {{ ref('record_history') }}
    GROUP BY db, s, rid, uid
),

events AS (
    SELECT
        db, s, rid, uid, 'added' AS change, first.crawl_id, first.at AS changed_at, first.source_url, first.fetch_id
    FROM first_sightings

    UNION ALL BY NAME
    SELECT *, 'changed' AS change FROM {{ ref('record_edits') }}

    UNION ALL BY NAME
    SELECT
        db, s, rid, uid, source_url, last_crawl_id AS previous_crawl_id, last_fetch_id AS previous_fetch_id,
        unnest([
            {
                'change': CASE nth WHEN 1 THEN 'missing' ELSE 'removed' END, 'crawl_id': crawl_id,
                'archive_id': archive_id, 'pass_number': pass_number, 'changed_at': listed_at, 'fetch_id': fetch_id
            },
            {
                'change': 'restored', 'crawl_id': CASE nth WHEN 1 THEN next_crawl_id END,
                'archive_id': next_archive_id, 'pass_number': next_pass_number, 'changed_at': next_seen_at,
                'fetch_id': next_fetch_id
            }
        ], recursive := true)
    FROM {{ ref('record_absences') }}
    WHERE nth <= 2
)

SELECT
    db, s, rid, change, crawl_id, changed_at, source_url, previous_crawl_id, differences, parser_changed,
    -- It names the archived crawl, so that a re-parse leaves it as it is.
    md5(concat_ws('/', uid, change, archive_id, pass_number)) AS event_id,
    fetch_id, previous_fetch_id
FROM events
WHERE crawl_id IS NOT NULL
