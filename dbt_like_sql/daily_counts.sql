-- A row for each source and day that has records, by the day under which the site last listed them.
-- materialized: view
-- unique: db, s, day
WITH filed AS (
    SELECT
        version.db, version.s, rid,
        arg_max(
            CASE
                WHEN from_date = to_date AND NOT is_snapshot THEN from_date
                ELSE coalesce(listing_date, rdate)::DATE
            END,
            version.listed_at
        ) AS day
    FROM {{ ref('record_history') }} AS version
    JOIN {{ ref('crawls') }} USING (crawl_id)
    JOIN {{ ref('crawl_listings') }} USING (crawl_id)
    GROUP BY ALL
)

SELECT db, s, day, count(*) AS records FROM filed WHERE day IS NOT NULL GROUP BY ALL
