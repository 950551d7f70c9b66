-- A row for each request, with the raw body, headers and SHA-256 of its response, or its error.
-- materialized: view
-- unique: fetch_id
-- check: status IS NOT NULL OR error IS NOT NULL
SELECT
    request.* EXCLUDE (holder_crawl_id, holder_number, body_path, same_as, bytes, sha256, rendered, error_kind, error),
    holder.body, request.body_path, request.same_as, request.bytes, request.sha256, request.rendered,
    request.error_kind, request.error
FROM {{ source('fetches') }} AS holder
-- Joining on the file's name lets DuckDB open only the files of the requests that are asked for.
JOIN {{ ref('fetch_index') }} AS request
    ON holder.file = stored.file_of('fetches', request.db, request.s, holder_crawl_id)
    AND holder.row_number = holder_number
