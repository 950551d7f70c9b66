-- A row for each record as each crawl saw it, with the fields of its pages merged, deeper pages winning.
-- materialized: per_record
-- unique: crawl_id, rid
WITH merged AS (
    SELECT
        db, s, crawl_id, rid,
        any_value(uid) AS uid,
        arg_max(rdate, (depth, rdate)) AS rdate,
        min(listing_date) AS listing_date,
        arg_max(url, (depth, url)) AS source_url,
        min(fetched_at) AS fetched_at,
        max(fetched_at) AS seen_at,
        count(*) AS pages,
        list_sort(list((depth, coalesce(rdate, '-infinity'), label, fields::VARCHAR))
            FILTER (fields IS NOT NULL)) AS layers,
        list_sort(list((depth, label, coalesce(visible_text, text, title)))) AS texts,
        md5(list_sort(list(visible_hash))::VARCHAR) AS visible_hash
    FROM {{ source('pages') }}
    GROUP BY db, s, crawl_id, rid
),

flattened AS (
    SELECT
        * EXCLUDE (layers, texts),
        list_reduce([layer[4]::JSON FOR layer IN layers], lambda upper, deeper: json_merge_patch(upper, deeper))
            AS fields,
        array_to_string([page[3] FOR page IN texts], chr(10)) AS text
    FROM merged
),

partial AS (
    SELECT crawl_id, unnest(partial_rids) AS rid FROM {{ ref('crawls') }}
)

SELECT flattened.*, partial.rid IS NULL AS is_whole
FROM flattened LEFT JOIN partial USING (crawl_id, rid)
