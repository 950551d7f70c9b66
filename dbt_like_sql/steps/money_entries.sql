-- A row for each record that is about money, and for each item of its list, such as `awards`.
-- `not_summed` is the first reason that holds in every relation for leaving its amount out of a sum.
-- materialized: view
WITH absent AS (
    SELECT DISTINCT db, s, rid, true AS is_absent FROM {{ ref('absences') }} WHERE next_crawl_id IS NULL
),

entries AS (
    SELECT
        db, s, rid, rdate, fields, source_url, removed_at,
        CASE db
            {%- for kind in kinds if kind.money and kind.items_field %}
            WHEN '{{ kind.db }}' THEN fields -> '$.{{ kind.items_field }}[*]'
            {%- endfor %}
        END AS items
    FROM {{ ref('records') }}
    WHERE db IN ('{{ kinds | selectattr('money') | map(attribute='db') | unique | join("', '") }}')
        AND (fields IS NOT NULL OR NOT starts_with(rid, 'unread/'))
),

unnested AS (
    SELECT
        * EXCLUDE (items), coalesce(len(items), 0) > 0 AS has_items,
        unnest(list_prepend(fields, items)) AS entry, unnest(range(coalesce(len(items), 0) + 1)) AS item
    FROM entries
)

SELECT
    unnested.*,
    TRY_CAST(entry ->> 'amount' AS DECIMAL(18, 2)) AS amount,
    coalesce(entry ->> 'amount_text', CASE WHEN amount IS NULL THEN entry ->> 'amount' END) AS amount_text,
    entry ->> 'currency' AS currency,
    coalesce(is_absent, false) AS is_absent,
    CASE
        WHEN removed_at IS NOT NULL THEN 'removed'
        WHEN is_absent THEN 'missing'
        WHEN (entry ->> 'not_summed') <> '' THEN entry ->> 'not_summed'
        WHEN amount IS NULL THEN 'no amount'
        WHEN upper(trim(currency)) NOT IN ('CAD', '') THEN 'other currency'
    END AS not_summed
FROM unnested
LEFT JOIN absent USING (db, s, rid)
