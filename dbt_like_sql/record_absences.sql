-- A row for each time that a verified, complete crawl of a window known to hold a record did not list it.
-- materialized: view
-- unique: db, s, rid, crawl_id
WITH sightings AS (
    SELECT
        version.db, version.s, rid, crawl_id, seen_at, source_url,
        -- A date outside any window that listed the record is not the one that the site files it under.
        bool_and(listing_date::DATE BETWEEN from_date AND to_date)
            OVER (PARTITION BY version.db, version.s, rid, listing_date) AS is_filed_by_date,
        CASE WHEN is_filed_by_date THEN listing_date::DATE ELSE from_date END AS held_from,
        CASE WHEN is_filed_by_date THEN listing_date::DATE ELSE to_date END AS held_to
    FROM {{ ref('record_versions') }} AS version
    JOIN {{ ref('crawls') }} USING (crawl_id)
),

intervals AS (
    SELECT
        *,
        lead(crawl_id) OVER history AS next_crawl_id,
        lead(seen_at) OVER history AS next_seen_at,
        lead(held_from) OVER history AS next_held_from,
        lead(held_to) OVER history AS next_held_to
    FROM sightings
    WINDOW history AS (PARTITION BY db, s, rid ORDER BY seen_at, crawl_id)
),

-- One row a month, so that a record meets only the few crawls near its day.
witnesses AS (
    SELECT
        db, s, crawl_id, from_date, to_date, listed_at,
        unnest(generate_series(date_trunc('month', from_date), to_date, INTERVAL 1 MONTH))::DATE AS month
    FROM {{ ref('standing_crawls') }}
    WHERE proves_absence
)

SELECT
    last.db, last.s, last.rid, witness.crawl_id, witness.listed_at, last.source_url,
    last.crawl_id AS last_crawl_id, next_crawl_id, next_seen_at,
    row_number() OVER (PARTITION BY last.db, last.s, last.rid, last.crawl_id ORDER BY witness.listed_at) AS nth
FROM intervals AS last
JOIN witnesses AS witness
    ON witness.db = last.db AND witness.s = last.s AND witness.month = date_trunc('month', held_from)::DATE
    AND witness.from_date <= held_from AND held_to <= witness.to_date
    AND witness.listed_at > seen_at AND witness.listed_at < coalesce(next_seen_at, 'infinity')
ANTI JOIN {{ ref('record_snapshots') }} AS listed ON listed.crawl_id = witness.crawl_id AND listed.rid = last.rid
-- A record that turns up under another day had only moved.
WHERE next_crawl_id IS NULL OR (next_held_from <= witness.to_date AND witness.from_date <= next_held_to)
