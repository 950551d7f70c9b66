-- A row for each crawl: what was asked, how it ended, and whether its completeness was verified or assumed.
-- materialized: per_crawl
-- unique: crawl_id
-- not_null: mode, status, started_at, finished_at
-- check: status IN ('complete', 'stopped', 'incomplete', 'failed')
SELECT * EXCLUDE (pinned, text_bytes) REPLACE (settings::JSON AS settings, field_types::JSON AS field_types)
FROM {{ source('crawls') }}
