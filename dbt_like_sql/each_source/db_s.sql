-- A row for each record of {{ db }}/{{ s }}, with its declared fields as typed columns.
-- `misfits` holds the values that do not fit their column's type.
-- materialized: view
-- check: cardinality(misfits) = 0
{%- macro value(name, type) -%}
    {%- set text %}(record.fields ->> '{{ name }}'){% endset %}
    {%- if type in ('TIMESTAMP', 'DATE') %}
    {#- An offset is applied here, not when a field is stored, so that old and new crawls agree. #}
    CASE
        WHEN {{ has_offset(text) }} THEN timezone('{{ time_zone }}', TRY_CAST({{ text }} AS TIMESTAMPTZ))::{{ type }}
        ELSE TRY_CAST(regexp_replace({{ text }}, '^(\d{4}-\d\d-\d\d)(Z|[-+]\d\d:\d\d)$', '\1') AS {{ type }})
    END
    {%- else %}
    TRY_CAST(record.fields {{ '->' if type in ('JSON', 'VARCHAR[]') else '->>' }} '{{ name }}' AS {{ type }})
    {%- endif %}
{%- endmacro %}
SELECT
    db, s, rid, rdate,
{%- for name, field in fields %}
    {{ value(name, field.type) }} AS "{{ name }}",
{%- endfor %}
    source_url, first_seen, last_seen,
    map_from_entries(list_filter([
{%- for name, field in fields if field.type not in ('VARCHAR', 'JSON') %}
        CASE
            WHEN (record.fields ->> '{{ name }}') <> '' AND {{ value(name, field.type) }} IS NULL
            {%- if field.type == 'BIGINT' %}
                OR TRY_CAST(record.fields ->> '{{ name }}' AS DOUBLE) % 1 <> 0
            {%- endif %}
            THEN ('{{ name }}', fields ->> '{{ name }}')
        END,
{%- endfor %}
    ]::STRUCT(key VARCHAR, value VARCHAR)[], lambda misfit: misfit IS NOT NULL)) AS misfits,
    -- A crawler's own field keeps its name.
    record.removed_at AS {{ 'record_' if 'removed_at' in dict(fields) }}removed_at
FROM {{ ref('records') }} AS record
WHERE db = '{{ db }}' AND s = '{{ s }}'
