-- A row for each kept sighting that counts, with its place in the order in which the site showed them.
-- A wave and a superseded crawl do not count, nor does a pass whose run was killed before it published its row of `crawls`.
-- materialized: step
WITH placed AS NOT MATERIALIZED (
    SELECT
        sighting.*,
        archive_id, code, from_date, to_date, has_gone_pages, files_by_listing_date, stores_once,
        finished_at AS parsed_at,
        -- An import that shows other fields than a crawl has a history of its own, and says nothing of listings.
        {{ imports_differ }} AND is_import AND parts[1].depth = 0 AS is_separate_import,
        is_continued AND NOT ends_run AS is_unchanged_run,
        -- A stored page is only joined to a row that has not changed, so the oldest response dates the version.
        fetched_at + to_microseconds(shift) AS shown_at,
        greatest(seen_at + to_microseconds(shift), CASE WHEN pass_number = last_pass THEN moment END) AS listed_at,
        fetched_at + to_microseconds(backdating) AS first_seen,
        seen_at + to_microseconds(backdating) AS last_seen,
        -- A resumed crawl may list a record long after it fetched the record's page.
        greatest(seen_at, CASE WHEN pass_number = last_pass THEN moment - to_microseconds(shift) END) + to_microseconds(backdating) AS last_listed,
        CASE
            WHEN from_date = to_date AND NOT is_snapshot THEN from_date ELSE coalesce(listing_date, rdate)::DATE
        END AS day
    FROM {{ ref('record_sightings') }} AS sighting
    JOIN {{ ref('counted_crawls') }} USING (db, s, crawl_id)
    WHERE pass_number <= last_pass AND NOT list_contains(held_passes, pass_number)
),

seen_again AS (
    SELECT rid FROM {{ ref('sightings') }} GROUP BY rid HAVING count(*) > 1
),

judged AS (
    SELECT
        * EXCLUDE (from_date, to_date, files_by_listing_date),
        row_number() OVER shown AS place,
        first_value(archive_id) OVER shown AS found_by,
        -- The days within which the site is known to file the record.
        files_by_listing_date
            AND bool_and(listing_date::DATE BETWEEN from_date AND to_date) OVER (PARTITION BY db, s, rid, listing_date)
            AS is_filed_by_date,
        CASE WHEN is_filed_by_date THEN listing_date::DATE ELSE from_date END AS held_from,
        CASE WHEN is_filed_by_date THEN listing_date::DATE ELSE to_date END AS held_to
    FROM placed SEMI JOIN seen_again USING (rid)
    WINDOW shown AS (
        PARTITION BY db, s, rid
        ORDER BY CASE WHEN {{ has_dated_versions }} THEN rdate END NULLS FIRST, shown_at, parsed_at, pass_number
        ROWS UNBOUNDED PRECEDING
    )
)

SELECT
    {%- if has_merged_versions == 'false' %}
    *,
    {%- else %}
    * REPLACE (
        CASE WHEN {{ has_merged_versions }} THEN list_reduce(
            list(fields) FILTER (fields IS NOT NULL) OVER (PARTITION BY db, s, rid ORDER BY place),
            lambda earlier, later: {{ merged('earlier', 'later') }}
        ) ELSE fields END AS fields
    ),
    {%- endif %}
    count(*) OVER (PARTITION BY db, s, rid) AS sightings,
    lead({
        'crawl_id': crawl_id, 'archive_id': archive_id, 'pass_number': pass_number, 'fetch_id': parts[1].fetch_id,
        'listed_at': listed_at, 'seen_at': last_listed, 'held_from': held_from, 'held_to': held_to,
        'stored_rid': stored_rid, 'matched_by': succession.matched_by
    }) OVER (PARTITION BY db, s, rid, is_separate_import ORDER BY listed_at, crawl_id, pass_number) AS next
FROM judged

-- The same for a record that was seen once. Windows would take most of a large file's time.
UNION ALL BY NAME
SELECT
    * EXCLUDE (from_date, to_date, files_by_listing_date),
    1 AS place, 1 AS sightings, archive_id AS found_by,
    files_by_listing_date AND listing_date::DATE BETWEEN from_date AND to_date AS is_filed_by_date,
    CASE WHEN is_filed_by_date THEN listing_date::DATE ELSE from_date END AS held_from,
    CASE WHEN is_filed_by_date THEN listing_date::DATE ELSE to_date END AS held_to
FROM placed ANTI JOIN seen_again USING (rid)
