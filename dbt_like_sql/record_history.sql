-- A row for each sighting of a record that counts, with its place in the order in which the site showed them.
-- A wave and a superseded crawl do not count.
-- materialized: view
WITH counted_crawls AS (
    SELECT
        *,
        to_microseconds(round(time_shift * 1e6)::BIGINT) AS shift,
        -- One row dated outside the days that were asked shows that the site files records under another date.
        {{ filters_by_rdate }} AND NOT bool_or(lists_other_days) OVER (PARTITION BY db, s) AS files_by_listing_date
    FROM {{ ref('standing_crawls') }} JOIN {{ ref('crawl_listings') }} USING (db, s, crawl_id)
),

placed AS (
    SELECT
        sighting.*,
        archive_id, parser, parser_code, from_date, to_date, has_gone_pages, files_by_listing_date,
        finished_at AS parsed_at,
        -- A stored page is only joined to a row that has not changed, so the oldest response dates the version.
        fetched_at + shift AS shown_at,
        greatest(seen_at, CASE WHEN pass_number = last_pass THEN listed_at END) + shift AS listed_at,
        -- An import is dated by its file. A clock's fault moves a crawl in the order alone.
        fetched_at + CASE WHEN as_of IS NULL THEN INTERVAL 0 SECOND ELSE shift END AS first_seen,
        seen_at + CASE WHEN as_of IS NULL THEN INTERVAL 0 SECOND ELSE shift END AS last_seen,
        -- A resumed crawl may list a record long after it fetched the record's page.
        greatest(seen_at, CASE WHEN pass_number = last_pass THEN listed_at END)
            + CASE WHEN as_of IS NULL THEN INTERVAL 0 SECOND ELSE shift END AS last_listed
    FROM {{ ref('record_sightings') }} AS sighting
    JOIN counted_crawls USING (db, s, crawl_id)
    WHERE NOT list_contains(held_passes, pass_number)
)

SELECT
    * EXCLUDE (from_date, to_date, files_by_listing_date),
    row_number() OVER shown AS place,
    first_value(archive_id) OVER shown AS found_by,
    -- A link that was always dead takes nothing from a version. A page that was there before does.
    NOT has_failed_page AND NOT coalesce(
        has_gone_pages
        AND links_without_page > min(links_without_page) FILTER (NOT has_failed_page) OVER shown
        AND pages_beneath < max(pages_beneath) OVER shown,
        false
    ) AS is_whole,
    -- The days within which the site is known to file the record.
    files_by_listing_date
        AND bool_and(listing_date::DATE BETWEEN from_date AND to_date) OVER (PARTITION BY db, s, rid, listing_date)
        AS is_filed_by_date,
    CASE WHEN is_filed_by_date THEN listing_date::DATE ELSE from_date END AS held_from,
    CASE WHEN is_filed_by_date THEN listing_date::DATE ELSE to_date END AS held_to
FROM placed
WINDOW shown AS (
    PARTITION BY db, s, rid
    ORDER BY CASE WHEN {{ has_dated_versions }} THEN rdate END NULLS FIRST, shown_at, parsed_at, pass_number
    ROWS UNBOUNDED PRECEDING
)
