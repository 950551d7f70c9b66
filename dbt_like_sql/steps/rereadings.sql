-- A row for each `changed` event that is only another parser's reading of responses that have the same bytes.
-- The history is built without the responses, so it cannot leave these out itself.
-- materialized: view
WITH cited AS (
    SELECT event_id, unnest(reread.new || reread.old) AS fetch_id, fetch_id IN reread.new AS is_new
    FROM (SELECT event_id, reread FROM {{ ref('events') }} WHERE parser_changed)
)

SELECT event_id
FROM cited JOIN {{ ref('fetch_index') }} USING (fetch_id)
GROUP BY event_id
HAVING list_sort(list(DISTINCT sha256) FILTER (is_new)) = list_sort(list(DISTINCT sha256) FILTER (NOT is_new))
