-- A row for each whole version of a record that differs from the whole one before it.
-- materialized: step
-- empty_without: steps.compared_sightings
-- columns: db VARCHAR, s VARCHAR, rid VARCHAR, uid VARCHAR, crawl_id VARCHAR,
--   archive_id VARCHAR, pass_number BIGINT, place BIGINT, changed_at TIMESTAMP, source_url VARCHAR,
--   previous_crawl_id VARCHAR, differences STRUCT(field VARCHAR, "old" VARCHAR, "new" VARCHAR)[], parser_changed BOOLEAN,
--   fetch_id VARCHAR, previous_fetch_id VARCHAR, reread STRUCT("new" VARCHAR[], "old" VARCHAR[])
{#- Whether one of the other version's pages has the same words, or is the same file. #}
{%- macro is_among(others) %}(
    part.visible_hash IN [other.visible_hash FOR other IN {{ others }}]
    OR coalesce(part.file_hash IN [other.file_hash FOR other IN {{ others }}], false)
    OR coalesce(part.document.text_hash IN [other.document.text_hash FOR other IN {{ others }}], false)
){% endmacro %}
WITH pairs AS (
    SELECT
        db, s, rid, uid, crawl_id, archive_id, pass_number, place, last_seen, source_url, fields, parts, is_separate_import,
        CASE WHEN fields IS NULL THEN text END AS compared_text,
        lag(crawl_id) OVER history AS previous_crawl_id,
        lag(pass_number) OVER history AS previous_pass_number,
        lag(fields) OVER history AS old_fields,
        lag(parts) OVER history AS old_parts,
        lag(compared_text) OVER history AS old_text,
        lag(visible_hash) OVER history <> visible_hash AS hash_differs,
        has_interrupted_document IS NOT NULL OR lag(has_interrupted_document) OVER history IS NOT NULL AS has_documents,
        lag(parser) OVER history <> parser AND coalesce(lag(parser_code) OVER history <> parser_code, true)
            AS parser_changed,
        {{ has_regained_page }} AS has_regained_page
    FROM {{ ref('compared_sightings') }}
    WHERE is_whole AND NOT (awaits_reading AND fields IS NULL)
    WINDOW history AS (PARTITION BY db, s, rid, is_separate_import ORDER BY place)
),

judged AS (
    SELECT
        *,
        CASE
            WHEN hash_differs AND has_documents AND len(parts) = len(old_parts)
                THEN [part FOR part IN parts IF NOT {{ is_among('old_parts') }}] <> []
                    OR [part FOR part IN old_parts IF NOT {{ is_among('parts') }}] <> []
            ELSE hash_differs
        END AS looks_different
    FROM pairs
),

-- Fields are read as maps, because a name such as `$ Value` would be taken for a JSON path.
unequal AS (
    SELECT
        judged.*,
        list_intersect(crawl.declared_fields, previous.declared_fields) AS declared_by_both,
        coalesce(old_fields, '{}')::MAP(VARCHAR, JSON) AS old_values,
        coalesce(fields, '{}')::MAP(VARCHAR, JSON) AS new_values
    FROM judged
    JOIN (SELECT crawl_id, declared_fields FROM {{ ref('counted_crawls') }}) AS crawl USING (crawl_id)
    JOIN (SELECT crawl_id AS previous_crawl_id, declared_fields FROM {{ ref('counted_crawls') }}) AS previous
        USING (previous_crawl_id)
    WHERE CASE
        WHEN fields IS NULL AND old_fields IS NULL THEN looks_different AND NOT has_regained_page
        ELSE fields::VARCHAR IS DISTINCT FROM old_fields::VARCHAR
    END
),

compared AS (
    SELECT
        * EXCLUDE (old_values, new_values, declared_by_both),
        CASE
            WHEN fields IS NOT NULL OR old_fields IS NOT NULL THEN [
                {'field': name, 'old': old_values[name] ->> '$', 'new': new_values[name] ->> '$'}
                FOR name IN list_sort(
                    -- A field that only one of two parsers reads, or that was on a gone page, has not changed.
                    CASE
                        WHEN has_regained_page THEN list_intersect(map_keys(old_values), map_keys(new_values))
                        WHEN parser_changed THEN list_distinct(
                            list_concat(list_intersect(map_keys(old_values), map_keys(new_values)), declared_by_both)
                        )
                        ELSE list_distinct(list_concat(map_keys(old_values), map_keys(new_values)))
                    END
                )
                IF (old_values[name] ->> '$') IS DISTINCT FROM (new_values[name] ->> '$')
                    -- Nor has a list of objects, if another parser only reads more of each.
                    AND NOT CASE
                        WHEN parser_changed AND json_type(old_values[name], '$[0]') = 'OBJECT'
                            AND json_array_length(old_values[name]) = json_array_length(new_values[name])
                            THEN json_contains(new_values[name], old_values[name])
                        ELSE false
                    END
                    -- Another parser may also put its spaces elsewhere.
                    AND NOT coalesce(
                        parser_changed
                        AND replace(old_values[name] ->> '$', ' ', '') = replace(new_values[name] ->> '$', ' ', ''),
                        false
                    )
                    -- An import's lists come from tables of their own, which a file may lack.
                    AND NOT (
                        is_separate_import AND (old_values[name] IS NULL OR new_values[name] IS NULL)
                        AND json_type(coalesce(old_values[name], new_values[name])) = 'ARRAY'
                    )
                    -- One moment, written with another offset, has not changed.
                    AND NOT coalesce(
                        {{ has_offset("old_values[name] ->> '$'") }} AND {{ has_offset("new_values[name] ->> '$'") }}
                        AND TRY_CAST(old_values[name] ->> '$' AS TIMESTAMPTZ) = TRY_CAST(new_values[name] ->> '$' AS TIMESTAMPTZ),
                        false
                    )
            ]
            ELSE [{'field': 'text', 'old': old_text, 'new': compared_text}]
        END AS differences
    FROM unequal
),

-- The parser changed. If the page looks the same, or a field is empty on one side, a difference is the site's only if
-- its markup shows it.
doubtful AS (
    SELECT rid, unnest([crawl_id, previous_crawl_id]) AS crawl_id, unnest([pass_number, previous_pass_number]) AS pass_number
    FROM compared
    WHERE parser_changed AND len(differences) > 0
),

-- With --no-text a page's hash is of its markup, in which a token may differ, so its words are compared here.
markup AS (
    SELECT
        rid, crawl_id, pass_number, string_agg(data) AS data,
        list_sort(list(coalesce(md5({{ words_of('data') }}), visible_hash))) AS words
    FROM {{ ref('page_sightings') }} SEMI JOIN doubtful USING (rid, crawl_id, pass_number)
    GROUP BY ALL
),

confirmed AS (
    SELECT compared.* REPLACE (
        CASE WHEN parser_changed THEN [
            difference FOR difference IN differences
            {%- set has_gone %}len(split(new.data, difference.old)) < len(split(old.data, difference.old)){% endset %}
            {%- set has_come %}len(split(new.data, difference.new)) > len(split(old.data, difference.new)){% endset %}
            IF CASE
                WHEN coalesce(fields, old_fields) IS NOT NULL AND (difference.old IS NULL OR difference.new IS NULL)
                    THEN {{ has_gone }} OR {{ has_come }}
                WHEN NOT looks_different OR new.words = old.words THEN {{ has_gone }} AND {{ has_come }}
                ELSE true
            END
        ] ELSE differences END AS differences
    )
    FROM compared
    LEFT JOIN markup AS new USING (rid, crawl_id, pass_number)
    LEFT JOIN markup AS old
        ON old.rid = compared.rid AND old.crawl_id = previous_crawl_id AND old.pass_number = previous_pass_number
)

{#- The deepest page whose fields, or for a record without fields whose text, the other version does not have.
    A page that only one version has shows no before and after, so it comes second. #}
{%- macro edited_page(parts, others) %}
    {%- set differs %}CASE
        WHEN compared_text IS NULL THEN part.fields_hash NOT IN [other.fields_hash FOR other IN {{ others }}]
        ELSE NOT {{ is_among(others) }}
    END{% endset %}
    coalesce(
        [part FOR part IN {{ parts }} IF {{ differs }} AND part.label IN [other.label FOR other IN {{ others }}]][-1],
        [part FOR part IN {{ parts }} IF {{ differs }}][-1],
        {{ parts }}[-1]
    ).fetch_id
{%- endmacro %}
{#- The responses of the pages that the other version does not have, with the same text and fields. #}
{%- macro unlike(parts, others) %}[
    part.fetch_id FOR part IN {{ parts }}
    IF (part.visible_hash, part.fields_hash) NOT IN [(other.visible_hash, other.fields_hash) FOR other IN {{ others }}]
]{% endmacro %}
SELECT
    db, s, rid, uid, crawl_id, archive_id, pass_number, place, last_seen AS changed_at, source_url,
    previous_crawl_id, differences, parser_changed,
    {{- edited_page('parts', 'old_parts') }} AS fetch_id,
    {{- edited_page('old_parts', 'parts') }} AS previous_fetch_id,
    CASE WHEN parser_changed THEN {
        'new': {{ unlike('parts', 'old_parts') }}, 'old': {{ unlike('old_parts', 'parts') }}
    } END AS reread
FROM confirmed
WHERE len(differences) > 0
