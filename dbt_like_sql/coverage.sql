-- A row for each source and day that is over and published: complete, incomplete or never crawled.
-- materialized: view
-- unique: db, s, day
-- check: status IN ('complete', 'incomplete', 'never crawled')
WITH calendar AS (
    SELECT
        db, s, is_daily, last_day,
        unnest(generate_series(least(earliest::DATE, first_day), {{ today }} - 1 - lag_days, INTERVAL 1 DAY))::DATE AS day
    FROM {{ source('crawlers') }} LEFT JOIN {{ source('health') }} USING (db, s)
)

-- `history/days.py` has judged each day. This adds only the days that the clock has brought since.
SELECT
    db, s, day,
    coalesce(judged.status, 'never crawled') AS status,
    completeness,
    last_crawled_at,
    coalesce(judged.is_gap, is_daily AND day > last_day, false) AS is_gap,
    coalesce(judged.reason, CASE WHEN judged.status IS NULL THEN 'Never crawled' END) AS reason,
    fetch_id
FROM calendar
LEFT JOIN {{ source('days') }} AS judged USING (db, s, day)
LEFT JOIN (SELECT db, s, crawl_id, completeness FROM {{ ref('crawls') }}) USING (db, s, crawl_id)
