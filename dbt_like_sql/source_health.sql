-- A row for each source: how its last crawl ended, its last success, its last new record and its gaps.
-- materialized: view
-- unique: db, s
-- not_null: health
WITH of_crawls AS (
    SELECT
        db, s,
        max(listed_at) AS last_crawl_at,
        max(listed_at) FILTER (status = 'complete') AS last_success_at,
        arg_max(
            {'crawl_id': crawl_id, 'status': status, 'blocked': blocked, 'errors': errors, 'reason': reason},
            (listed_at, finished_at)
        ) AS last,
        arg_max(
            {
                'proves_absence': proves_absence,
                'reason': coalesce(no_absence_reason, 'its last complete crawl could not show that it had every record')
            },
            -- A crawl of whole days says more of the source than an import or a range of indexes.
            (is_whole_window OR proves_absence, listed_at, finished_at)
        ) FILTER (status = 'complete') AS last_complete
    FROM {{ ref('current_crawls') }}
    GROUP BY db, s
),

of_records AS (
    SELECT db, s, count(*) AS records, max(first_seen) AS last_new_record_at
    FROM {{ ref('latest_versions') }}
    GROUP BY db, s
),

-- Days before the first crawled one are history not yet asked for, not gaps.
of_days AS (
    SELECT db, s, count(*) FILTER (status <> 'complete') AS gaps, bool_or(status = 'incomplete') AS has_incomplete_day
    FROM (
        FROM {{ ref('coverage') }}
        QUALIFY day >= min(day) FILTER (status <> 'never crawled') OVER (PARTITION BY db, s)
    )
    GROUP BY db, s
)

SELECT
    db, s,
    CASE
        WHEN load_error IS NOT NULL THEN 'broken'
        WHEN len(damaged_files) > 0 THEN 'damaged'
        WHEN last IS NULL THEN 'never crawled'
        WHEN last.blocked THEN 'blocked'
        WHEN last.status <> 'complete' THEN last.status
        WHEN is_daily AND last_success_at < timezone('UTC', now()) - INTERVAL {{ stale_hours }} HOUR THEN 'stale'
        WHEN has_incomplete_day OR (is_daily AND of_days.gaps > 0) THEN 'gaps'
        ELSE 'ok'
    END AS health,
    last_success_at,
    last_new_record_at,
    last_crawl_at,
    last.crawl_id AS last_crawl_id,
    coalesce(records, 0) AS records,
    coalesce(of_days.gaps, 0) AS gaps,
    coalesce(last.errors, 0) AS errors,
    coalesce(
        load_error,
        'damaged or missing, and left out until restored: ' || nullif(array_to_string(damaged_files[:3], ', '), ''),
        last.reason
    ) AS reason,
    coalesce(last_complete.proves_absence, false) AS detects_removals,
    CASE WHEN NOT detects_removals THEN coalesce(last_complete.reason, 'no crawl of it is complete yet') END
        AS detects_removals_reason,
    damaged_files
FROM {{ source('crawlers') }}
LEFT JOIN of_crawls USING (db, s)
LEFT JOIN of_records USING (db, s)
LEFT JOIN of_days USING (db, s)
