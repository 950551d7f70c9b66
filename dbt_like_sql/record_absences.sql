-- A row for each time that a crawl that proves an absence did not list a record that its window was known to hold.
-- materialized: view
-- unique: db, s, rid, crawl_id
WITH intervals AS (
    SELECT
        db, s, rid, uid, crawl_id, listed_at, source_url, is_listed, held_from, held_to, found_by,
        parts[1].url AS listing_url,
        parts[1].fetch_id AS fetch_id,
        lead({
            'crawl_id': crawl_id, 'archive_id': archive_id, 'pass_number': pass_number, 'fetch_id': parts[1].fetch_id,
            'listed_at': listed_at, 'seen_at': last_listed, 'held_from': held_from, 'held_to': held_to
        }) OVER (PARTITION BY db, s, rid ORDER BY listed_at, crawl_id, pass_number) AS next
    FROM {{ ref('record_history') }}
),

witnesses AS (
    SELECT
        db, s, crawl_id, archive_id, last_pass, from_date, to_date, is_snapshot, has_gone_pages,
        listed_at + to_microseconds(round(time_shift * 1e6)::BIGINT) AS moment,
        CASE WHEN as_of IS NULL THEN listed_at ELSE moment END AS listed_at
    FROM {{ ref('standing_crawls') }} JOIN {{ ref('crawl_listings') }} USING (db, s, crawl_id)
    WHERE proves_absence
),

-- One row a month, so that a record meets only the few crawls near its day.
monthly_witnesses AS (
    SELECT *, unnest(generate_series(date_trunc('month', from_date), to_date, INTERVAL 1 MONTH))::DATE AS month
    FROM witnesses
    WHERE NOT is_snapshot
),

meetings AS (
    SELECT last, witness.crawl_id
    FROM intervals AS last
    JOIN monthly_witnesses AS witness
        ON witness.db = last.db AND witness.s = last.s AND witness.month = date_trunc('month', held_from)::DATE
        AND witness.from_date <= held_from AND held_to <= witness.to_date
        AND witness.moment > last.listed_at AND witness.moment < coalesce(last.next.listed_at, 'infinity')
    -- A record that turns up under another day had only moved.
    WHERE last.next IS NULL OR (last.next.held_from <= witness.to_date AND witness.from_date <= last.next.held_to)
    UNION ALL
    SELECT last, witness.crawl_id
    FROM intervals AS last
    JOIN witnesses AS witness
        ON witness.db = last.db AND witness.s = last.s AND witness.is_snapshot
        AND witness.moment > last.listed_at AND witness.moment < coalesce(last.next.listed_at, 'infinity')
),

absences AS (
    SELECT last, witness.*
    FROM meetings JOIN witnesses AS witness USING (crawl_id)
    ANTI JOIN {{ ref('record_sightings') }} AS listed
        ON listed.crawl_id = witness.crawl_id AND listed.pass_number = witness.last_pass AND listed.rid = last.rid
    -- A record that is found on another's page is hidden when that page is gone.
    WHERE (last.is_listed OR NOT has_gone_pages)
        -- A crawl is no witness against a record that it found itself, in a pass that was in doubt.
        AND last.found_by <> witness.archive_id
),

listings AS (
    SELECT crawl_id, url, arg_min(fetch_id, fetched_at) AS fetch_id, min(fetched_at) AS fetched_at
    FROM {{ ref('absence_evidence') }}
    WHERE is_listing
    GROUP BY ALL
),

first_listings AS (
    SELECT crawl_id, arg_min(fetch_id, fetched_at) AS fetch_id FROM listings GROUP BY ALL
)

SELECT
    db, s, last.rid, absences.crawl_id, listed_at, last.source_url,
    last.crawl_id AS last_crawl_id, last.next.crawl_id AS next_crawl_id, last.next.seen_at AS next_seen_at,
    row_number() OVER (PARTITION BY db, s, last.rid, last.listed_at ORDER BY moment) AS nth,
    last.uid, archive_id, last_pass AS pass_number, moment,
    coalesce(listings.fetch_id, first_listings.fetch_id) AS fetch_id,
    last.fetch_id AS last_fetch_id,
    last.next.archive_id AS next_archive_id, last.next.pass_number AS next_pass_number,
    last.next.fetch_id AS next_fetch_id
FROM absences
LEFT JOIN listings ON listings.crawl_id = absences.crawl_id AND listings.url = last.listing_url
LEFT JOIN first_listings ON first_listings.crawl_id = absences.crawl_id
