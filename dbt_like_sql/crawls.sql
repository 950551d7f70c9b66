-- A row for each crawl: what was asked, how it ended, and whether its completeness was verified or assumed.
-- materialized: per_crawl
-- unique: crawl_id
-- not_null: mode, status, started_at, finished_at
-- check: status IN ('complete', 'stopped', 'incomplete', 'failed')
SELECT * EXCLUDE (
    pinned, text_bytes, has_earlier_pages, pages_stored_in, purged_sightings, outdated_from, agent_hash,
    file, row_number
) REPLACE (
    settings::JSON AS settings,
    field_types::JSON AS field_types,
    -- Format 1 does not have these.
    coalesce(is_wave, false) AS is_wave,
    coalesce(barred, false) AS barred,
    coalesce(last_pass, 0) AS last_pass,
    coalesce(held_passes, []) AS held_passes,
    coalesce(referenced_pages, 0) AS referenced_pages,
    coalesce(time_shift, 0) AS time_shift
)
FROM {{ source('crawls') }}
