-- CrawlStats: a row for each crawl, with the size and shape of what it stored.
-- materialized: per_crawl
-- unique: crawl_id
-- check: total_records <= total_pages
WITH of_pages AS (
    SELECT
        crawl_id,
        count(*) AS total_pages,
        sum(len(links))::BIGINT AS total_links,
        sum(bytes)::BIGINT AS total_bytes,
        histogram(depth) AS pages_by_depth,
        histogram(split_part(url, '/', 3)) AS domains,
        count(title) / count(*) AS share_with_title,
        count(text) / count(*) AS share_with_text,
        count(metadata) / count(*) AS share_with_metadata,
        min(length(text)) AS text_length_min,
        median(length(text)) AS text_length_median,
        max(length(text)) AS text_length_max
    FROM {{ ref('page_sightings') }}
    WHERE NOT is_earlier
    GROUP BY crawl_id
),

of_fetches AS (
    SELECT crawl_id AS archive_id, histogram(status) AS status_codes
    FROM {{ source('fetches') }}
    GROUP BY crawl_id
)

SELECT
    db, s, crawl_id, mode, from_date, to_date, status, completeness, finished_at,
    coalesce(total_pages, 0) AS total_pages,
    -- A crawl's own count includes the records that have been purged since.
    least(records, coalesce(of_pages.total_pages, 0)) AS total_records,
    expected_records,
    coalesce(total_links, 0) AS total_links,
    coalesce(total_bytes, 0) AS total_bytes,
    coalesce(cardinality(domains), 0)::BIGINT AS unique_domains,
    of_pages.* EXCLUDE (crawl_id, total_pages, total_links, total_bytes),
    status_codes,
    requests,
    errors,
    warnings,
    round(seconds, 3) AS duration_seconds
FROM {{ ref('crawls') }}
LEFT JOIN of_pages USING (crawl_id)
LEFT JOIN of_fetches USING (archive_id)
