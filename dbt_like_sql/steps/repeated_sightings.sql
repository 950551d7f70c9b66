-- A row for each sighting in the middle or at the open end of a run of equal ones. These are not kept.
-- materialized: view
SELECT
    run.db, run.s, crawl.crawl_id, rid, uid, rdate, listing_date,
    reference.url AS source_url, reference.fetched_at, reference.fetched_at AS seen_at,
    pages, visible_hash, fields, text, is_whole, crawl.finished_at AS parsed_at, crawl.parser, place, version
FROM {{ ref('versioned_sightings') }} AS run
JOIN {{ ref('page_references') }} AS reference ON {{ is_in_run('location.stored_in', 'location.row_number') }}
JOIN {{ ref('counted_crawls') }} AS crawl ON crawl.crawl_id = reference.crawl_id
WHERE run.is_unchanged_run AND crawl.continues IS NOT NULL AND crawl.moment > run.listed_at
    AND (next_crawl_id IS NULL OR (crawl.moment < next_listed_at AND crawl.crawl_id <> next_crawl_id))
