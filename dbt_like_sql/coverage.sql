-- A row for each source and day that is over and published: complete, incomplete or never crawled.
-- materialized: view
-- unique: db, s, day
-- check: status IN ('complete', 'incomplete', 'never crawled')
WITH crawled AS (
    SELECT
        crawl.db, crawl.s, completeness, covered_through, uncovered, listed_at,
        -- Without an EARLIEST_DATE, HIST starts at a placeholder and the partitions start in 2020.
        unnest(generate_series(
            CASE WHEN year(from_date) <= 1900 THEN DATE '{{ default_start }}' ELSE from_date END, to_date, INTERVAL 1 DAY
        ))::DATE AS day
    FROM {{ ref('current_crawls') }} AS crawl
    WHERE is_whole_window
),

by_day AS (
    SELECT
        db, s, day,
        -- 'verified' sorts after 'assumed'.
        max(completeness) FILTER (day <= covered_through) AS completeness,
        max(listed_at) AS last_crawled_at
    FROM crawled
    -- A crawl says nothing of the days for which the site had no data.
    WHERE coalesce(len([run FOR run IN uncovered IF day BETWEEN run.first AND run.last]), 0) = 0
    GROUP BY ALL
),

days AS (
    SELECT
        db, s,
        unnest(generate_series(
            least(earliest::DATE, (SELECT min(day) FROM by_day WHERE by_day.db = crawler.db AND by_day.s = crawler.s)),
            timezone(time_zone, now())::DATE - 1 - lag_days,
            INTERVAL 1 DAY
        ))::DATE AS day
    FROM {{ source('crawlers') }} AS crawler
)

SELECT
    db, s, day,
    CASE
        WHEN completeness IS NOT NULL THEN 'complete'
        WHEN last_crawled_at IS NOT NULL THEN 'incomplete'
        ELSE 'never crawled'
    END AS status,
    completeness,
    last_crawled_at
FROM days LEFT JOIN by_day USING (db, s, day)
