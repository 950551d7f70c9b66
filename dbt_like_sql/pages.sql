-- A row for each current page of a record. `fetch_id` leads to its evidence in `fetches`.
-- materialized: view
-- check: uid = md5(db || '/' || s || '/' || rid)
SELECT {{ page_columns }}
FROM {{ source('pages') }} AS page
-- Joining on the file's name lets DuckDB open only the files of the records that are asked for.
JOIN (SELECT stored_rid AS rid, pass_number, {{ file_of('pages') }} AS file FROM {{ ref('latest_versions') }} WHERE NOT is_shared) AS version
    ON version.file = page.file AND version.rid = page.rid AND version.pass_number = coalesce(page.pass_number, 0)
WHERE NOT data_elsewhere
UNION ALL
SELECT {{ page_columns }}
FROM (
    FROM {{ ref('indirect_pages') }}
    UNION ALL BY NAME
    SELECT *, true AS is_own FROM {{ source('shared_pages') }} WHERE NOT data_elsewhere
) AS page
JOIN {{ ref('current_versions') }} AS version
    ON version.crawl_id = page.crawl_id AND version.stored_rid = page.rid
    AND version.pass_number = coalesce(page.pass_number, 0)
WHERE is_shared OR is_own IS NULL
