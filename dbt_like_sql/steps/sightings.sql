-- A row for each record as each pass of a crawl saw it, with the fields of its pages merged, deeper pages winning.
-- Rows of a listing that share an id and disagree are not blended: the last of them stands.
-- Of a run of equal sightings by crawls that continue one another, only the first and the last are kept.
-- materialized: per_record
{#- Documents that were stored before their text was read have no metadata, and are known by their address. #}
{%- set document %}CASE
    WHEN starts_with(metadata, '{"document":') THEN {
        'is_read': (metadata ->> 'unread') IS NULL,
        'is_interrupted': (metadata ->> 'interrupted') IS NOT NULL,
        'text_hash': CASE
            WHEN (metadata ->> 'unread') IS NULL THEN hash(regexp_replace(text, '\s', '', 'g'), metadata ->> 'pictures')
        END,
        'pictures': metadata ->> 'pictures',
        'reader': metadata ->> 'reader'
    }
    WHEN visible_text IS NULL AND text IS NULL AND title IS NULL AND visible_hash = data_hash
        AND regexp_matches(url, '(?i)\.(pdf|docx)\b')
        THEN {'is_read': false, 'is_interrupted': false, 'text_hash': NULL, 'pictures': NULL, 'reader': NULL}
END{% endset %}
{#- A page's text is found in its record's by `text_length`. A record's only page has no `fields` of its own. #}
{%- macro part(fields) %}{
    'depth': depth, 'label': label, 'url': url, 'fetch_id': fetch_id, 'visible_hash': visible_hash,
    'data_hash': data_hash, 'has_text': visible_text IS NOT NULL, 'document': {{ document }},
    'text_length': length(coalesce(visible_text, text, title)), 'fields': {{ fields }}::VARCHAR
}{% endmacro %}
WITH with_several_pages AS (
    SELECT rid FROM {{ ref('new_pages') }} GROUP BY rid HAVING count(*) > 1
),

merged AS (
    SELECT
        db, s, crawl_id, rid, pass_number, is_earlier, is_partial, written_for,
        written_for <> crawl_id AS ends_run,
        min({'stored_in': stored_in, 'row_number': row_number}) AS location,
        any_value(uid) AS uid,
        arg_max(rdate, (depth, rdate)) AS rdate,
        min(listing_date) AS listing_date,
        arg_max(url, (depth, url)) AS source_url,
        min(fetched_at) AS fetched_at,
        max(fetched_at) AS seen_at,
        count(*) AS pages,
        -- False for a record that is only found on the page of another.
        bool_or(parent_rid IS NULL OR depth = 0) AS is_listed,
        list_sort(
            list({'depth': depth, 'rdate': coalesce(rdate, '-infinity'), 'label': label, 'fields': fields::VARCHAR})
            FILTER (fields IS NOT NULL)
        ) AS layers,
        md5(list_sort(list(visible_hash))::VARCHAR) AS visible_hash,
        list_sort(list(({{ part('fields') }}, coalesce(visible_text, text, title)))) AS texts,
        list_distinct(flatten(list(links))) AS links
    FROM {{ ref('new_pages') }} SEMI JOIN with_several_pages USING (rid)
    GROUP BY ALL
),

agreeing AS (
    SELECT * REPLACE (
        CASE WHEN layers[2].depth = 0 THEN list_filter(layers, lambda layer, place: layer.depth > 0 OR [
            later FOR later IN layers[place + 1:]
            IF later.depth = 0 AND later.label = layer.label
                AND (later.rdate = layer.rdate OR NOT {{ has_dated_versions }})
                AND NOT list_has_all(
                    map_entries(json_merge_patch(layer.fields, later.fields)::MAP(VARCHAR, JSON)),
                    map_entries(layer.fields::JSON::MAP(VARCHAR, JSON))
                )
        ] = []) ELSE layers END AS layers
    )
    FROM merged
),

flattened AS (
    SELECT
        * EXCLUDE (layers, texts, links),
        [page[1] FOR page IN texts] AS parts,
        coalesce(len(links), 0) - list_unique([page[1].fetch_id FOR page IN texts IF page[1].depth > 0])::BIGINT
            AS links_without_page,
        CASE WHEN links_without_page > 0 THEN list_sort(links) END AS links_if_any_is_dead,
        list_reduce([layer.fields::JSON FOR layer IN layers], lambda upper, deeper:
            {%- if has_merged_versions == 'false' %} json_merge_patch(upper, deeper)
            {%- else %} CASE
                WHEN {{ has_merged_versions }} THEN {{ merged('upper', 'deeper') }} ELSE json_merge_patch(upper, deeper)
            END{% endif %}
        ) AS fields,
        array_to_string([page[2] FOR page IN texts], chr(10)) AS text
    FROM agreeing
),

-- The same for a record that is one page, as a row of a file is. Lists would take most of a large file's time.
single AS (
    SELECT
        db, s, crawl_id, rid, pass_number, is_earlier, is_partial, written_for,
        written_for <> crawl_id AS ends_run,
        {'stored_in': stored_in, 'row_number': row_number} AS location,
        uid, rdate, listing_date, url AS source_url, fetched_at, fetched_at AS seen_at, 1 AS pages,
        parent_rid IS NULL OR depth = 0 AS is_listed,
        md5([visible_hash]::VARCHAR) AS visible_hash,
        [{{ part('NULL') }}] AS parts,
        coalesce(list_unique(links), 0)::BIGINT - (depth > 0 AND fetch_id IS NOT NULL)::BIGINT AS links_without_page,
        CASE WHEN links_without_page > 0 THEN links END AS links_if_any_is_dead,
        fields::JSON AS fields,
        coalesce(visible_text, text, title) AS text
    FROM {{ ref('new_pages') }} ANTI JOIN with_several_pages USING (rid)
),

partial AS (
    SELECT crawl_id, unnest(partial_rids) AS rid FROM {{ ref('crawls') }}
)

SELECT
    sighting.* EXCLUDE (is_partial),
    is_partial OR (NOT is_earlier AND partial.rid IS NOT NULL) AS has_failed_page,
    list_count([part.document FOR part IN parts]) > 0 AS has_documents,
    -- In a line of succession, `rid` is replaced by the latest id, and the last two are filled.
    rid AS stored_rid, NULL::VARCHAR[] AS former_rids, NULL::STRUCT(matched_by VARCHAR, is_return BOOLEAN) AS succession
FROM (FROM flattened UNION ALL BY NAME FROM single) AS sighting LEFT JOIN partial USING (crawl_id, rid)
