-- A row for each event in a record's life: added, changed, missing, removed or restored.
-- materialized: view
-- unique: db, s, rid, crawl_id, change
-- check: change IN ('added', 'changed', 'missing', 'removed', 'restored')
WITH pairs AS (
    SELECT
        db, s, rid, crawl_id, seen_at, source_url, fields,
        CASE WHEN fields IS NULL THEN text END AS compared_text,
        lag(crawl_id) OVER history AS previous_crawl_id,
        lag(fields) OVER history AS old_fields,
        lag(compared_text) OVER history AS old_text,
        lag(visible_hash) OVER history <> visible_hash AS looks_different,
        lag(parser) OVER history <> parser AS parser_changed
    FROM {{ ref('record_versions') }}
    WHERE is_whole
    WINDOW history AS (PARTITION BY db, s, rid ORDER BY fetched_at, parsed_at)
),

compared AS (
    SELECT
        *,
        CASE
            WHEN fields IS NOT NULL OR old_fields IS NOT NULL THEN [
                {'field': name, 'old': old_fields ->> name, 'new': fields ->> name}
                FOR name IN list_sort(
                    -- A field that only one of two parsers reads has not changed at the source.
                    CASE
                        WHEN parser_changed THEN list_intersect(json_keys(old_fields), json_keys(fields))
                        ELSE list_distinct(list_concat(json_keys(old_fields), json_keys(fields)))
                    END
                )
                IF (old_fields ->> name) IS DISTINCT FROM (fields ->> name)
            ]
            ELSE [{'field': 'text', 'old': old_text, 'new': compared_text}]
        END AS differences
    FROM pairs
    WHERE CASE
        WHEN fields IS NULL AND old_fields IS NULL THEN looks_different
        ELSE previous_crawl_id IS NOT NULL AND fields::VARCHAR IS DISTINCT FROM old_fields::VARCHAR
            AND (looks_different OR NOT parser_changed)
    END
)

SELECT
    db, s, rid, 'added' AS change,
    arg_min(crawl_id, (fetched_at, parsed_at)) AS crawl_id,
    min(fetched_at) AS changed_at,
    arg_min(source_url, (fetched_at, parsed_at)) AS source_url
FROM {{ ref('record_versions') }}
GROUP BY db, s, rid

UNION ALL BY NAME
SELECT
    db, s, rid, 'changed' AS change, crawl_id, seen_at AS changed_at, source_url,
    previous_crawl_id, differences, parser_changed
FROM compared
WHERE len(differences) > 0

UNION ALL BY NAME
SELECT
    db, s, rid, event.change, event.crawl_id, event.changed_at, source_url, last_crawl_id AS previous_crawl_id
FROM (
    SELECT *, unnest([
        {'change': CASE nth WHEN 1 THEN 'missing' ELSE 'removed' END, 'crawl_id': crawl_id, 'changed_at': listed_at},
        {'change': 'restored', 'crawl_id': CASE nth WHEN 1 THEN next_crawl_id END, 'changed_at': next_seen_at}
    ]) AS event
    FROM {{ ref('record_absences') }}
    WHERE nth <= 2
)
WHERE event.crawl_id IS NOT NULL
