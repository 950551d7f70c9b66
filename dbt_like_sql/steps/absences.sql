-- A row for the first two crawls in a row that prove an absence and lack a record that their window was known to hold.
-- materialized: per_history
WITH intervals AS (
    SELECT
        db, s, rid, uid, crawl_id, listed_at, source_url, is_listed, held_from, held_to, found_by, next,
        rdate, stored_rid,
        parts[1].label AS label,
        parts[1].url AS listing_url,
        parts[1].fetch_id AS fetch_id
    FROM {{ ref('record_history') }}
    WHERE NOT is_unchanged_run AND NOT is_separate_import
),

witnesses AS (
    SELECT
        db, s, crawl_id, archive_id, last_pass, from_date, to_date, is_snapshot, has_gone_pages, moment,
        only_tables, moment::DATE - kept_days AS dropped_up_to,
        listed_at + to_microseconds(backdating) AS listed_at
    FROM {{ ref('counted_crawls') }}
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
    WHERE stored.is_within(only_tables, label, listing_url)
),

absences AS (
    SELECT last, witness.*
    FROM meetings JOIN witnesses AS witness USING (crawl_id)
    ANTI JOIN {{ ref('record_history') }} AS listed
        ON listed.crawl_id = witness.crawl_id AND listed.pass_number = witness.last_pass AND listed.rid = last.rid
    -- A record that is found on another's page is hidden when that page is gone.
    WHERE (last.is_listed OR NOT has_gone_pages)
        -- A crawl is no witness against a record that it found itself, in a pass that was in doubt.
        AND last.found_by <> witness.archive_id
)

SELECT
    db, s, last.rid, crawl_id, listed_at, last.source_url,
    last.crawl_id AS last_crawl_id, last.next.crawl_id AS next_crawl_id, last.next.seen_at AS next_seen_at,
    row_number() OVER (PARTITION BY db, s, last.rid, last.listed_at ORDER BY moment) AS nth,
    last.uid, archive_id, last_pass AS pass_number, moment,
    last.listed_at AS last_listed_at, last.listing_url, last.fetch_id AS last_fetch_id,
    last.next.archive_id AS next_archive_id, last.next.pass_number AS next_pass_number,
    last.next.fetch_id AS next_fetch_id, last.rdate AS last_rdate,
    CASE WHEN last.next.stored_rid <> last.stored_rid THEN last.next.matched_by END AS next_matched_by
FROM absences
-- A record that was past the time for which its site keeps one, when it was first lacked, was not taken down.
QUALIFY nth <= 2
    AND (last.rdate::DATE <= min(dropped_up_to) OVER (PARTITION BY db, s, last.rid, last.listed_at)) IS NOT TRUE
