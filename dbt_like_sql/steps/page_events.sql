-- A row for each difference between the pages of two sightings in a row.
-- materialized: per_history
-- empty_without: steps.compared_sightings
-- columns: db VARCHAR, s VARCHAR, rid VARCHAR, change VARCHAR, label VARCHAR, url VARCHAR,
--   changed_at TIMESTAMP, crawl_id VARCHAR, previous_crawl_id VARCHAR, fetch_id VARCHAR, previous_fetch_id VARCHAR,
--   parser_changed BOOLEAN, place BIGINT
WITH pairs AS (
    SELECT
        db, s, rid, crawl_id, pass_number, place, last_seen AS changed_at, parts,
        lag(parts) OVER history AS old_parts,
        lag(crawl_id) OVER history AS previous_crawl_id,
        lag(pass_number) OVER history AS previous_pass_number,
        lag(parser) OVER history <> parser AND coalesce(lag(parser_code) OVER history <> parser_code, true)
            AS parser_changed
    FROM {{ ref('compared_sightings') }}
    WHERE NOT has_failed_page AND NOT awaits_reading
    WINDOW history AS (PARTITION BY db, s, rid, is_separate_import ORDER BY place)
    QUALIFY lag(visible_hash) OVER history <> visible_hash
),

sides AS (
    SELECT * EXCLUDE (parts, old_parts), unnest(parts) AS part, true AS is_new FROM pairs
    UNION ALL
    SELECT * EXCLUDE (parts, old_parts), unnest(old_parts) AS part, false AS is_new FROM pairs
),

-- A row moves between listings and a link may carry a token, so an address only tells apart pages of one label.
named AS (
    SELECT
        *,
        CASE
            WHEN part.depth > 0 AND greatest(
                count(DISTINCT part.url) FILTER (is_new) OVER same_label,
                count(DISTINCT part.url) FILTER (NOT is_new) OVER same_label
            ) > 1 THEN part.url
        END AS address
    FROM sides
    WINDOW same_label AS (PARTITION BY db, s, rid, place, part.label)
    -- Of several pages, one whose text is on both sides is the same page.
    QUALIFY count(DISTINCT is_new) OVER (PARTITION BY db, s, rid, place, part.label, part.visible_hash) = 1
        -- So is the same file, however much of it was read, and another scan in which OCR finds the same words.
        {%- for same in ('part.file_hash', 'part.document.text_hash') %}
        AND ({{ same }} IS NULL OR count(DISTINCT is_new) OVER (PARTITION BY db, s, rid, place, part.label, {{ same }}) = 1)
        {%- endfor %}
),

unequal AS (
    SELECT
        * EXCLUDE (part, is_new),
        part.label,
        min(part) FILTER (is_new) AS new,
        min(part) FILTER (NOT is_new) AS old
    FROM named
    GROUP BY ALL
),

unexplained AS (
    FROM unequal ANTI JOIN {{ ref('record_edits') }} USING (crawl_id, pass_number, rid)
    WHERE new IS NOT NULL AND old IS NOT NULL
),

-- With --no-text a page's hash is of its markup, in which a token may differ, so its words are compared here.
unread AS (
    SELECT rid, label, unnest([new.fetch_id, old.fetch_id]) AS fetch_id
    FROM unexplained WHERE NOT (new.has_text AND old.has_text)
),

words AS (
    SELECT rid, label, fetch_id, min({{ words_of('data') }}) AS words
    FROM {{ ref('page_sightings') }} SEMI JOIN unread USING (rid, label, fetch_id)
    GROUP BY ALL
),

edits AS (
    SELECT page.*, 'edited' AS change
    FROM unexplained AS page
    LEFT JOIN words AS now ON (now.rid, now.label, now.fetch_id) = (page.rid, page.label, page.new.fetch_id)
    LEFT JOIN words AS before ON (before.rid, before.label, before.fetch_id) = (page.rid, page.label, page.old.fetch_id)
    WHERE coalesce(now.words <> before.words, true)
        -- Another parser may cut a listing into other rows.
        AND NOT (page.parser_changed AND (new.depth = 0 OR new.url <> old.url))
),

comings_and_goings AS (
    SELECT
        *,
        CASE
            WHEN new IS NULL THEN 'gone'
            WHEN bool_or(new IS NULL) OVER (PARTITION BY db, s, rid, label, address ORDER BY place) THEN 'returned'
            ELSE 'added'
        END AS change
    FROM unequal
    WHERE old IS NULL OR new IS NULL
    -- Another parser may follow other links.
    QUALIFY change <> 'added' OR NOT parser_changed
)

SELECT
    db, s, rid, change, label, coalesce(new.url, old.url) AS url, changed_at, crawl_id, previous_crawl_id,
    new.fetch_id AS fetch_id, old.fetch_id AS previous_fetch_id, parser_changed, place
FROM (FROM edits UNION ALL FROM comings_and_goings)
