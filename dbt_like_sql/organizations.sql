-- A row for each organization's name, once case, accents, punctuation and endings such as Inc. and Ltée are set aside.
-- Several keys may share an `org_id`.
-- A shared name is a lead, not an identity: check the records before saying that two are one organization.
-- materialized: view
-- unique: name_key
-- not_null: name_key, name
WITH counted AS (
    SELECT name, NULL AS counted_as, db, s FROM {{ ref('mentions') }}
    {%- for kind in kinds %}{% for side in kind.sides if side.counted_as %}
    UNION ALL SELECT {{ side.role }}, '{{ side.counted_as }}', db, s FROM {{ ref(kind.relation) }} WHERE ({{ side.counted_if }}) AND ({{ kind.shown_if }})
    {%- endfor %}{% endfor %}
),

keyed AS (
    FROM counted JOIN {{ ref('organization_names') }} USING (name)
)

SELECT
    name_key,
    min(name) AS name,
    list_sort(list(DISTINCT name)) AS spellings,
    list_sort(list(DISTINCT db || '/' || s)) AS sources,
    {%- for column in kinds | map(attribute='sides') | sum(start=()) | map(attribute='counted_as') | select | unique %}
    count(*) FILTER (counted_as = '{{ column }}') AS {{ column }},
    {%- endfor %}
    arg_min(org_id, name) AS org_id
FROM keyed
GROUP BY name_key
