-- A row for each tender notice, and for each supplier of each award, from every `pro` source.
-- An award that several suppliers share may state its whole amount for each of them.
-- materialized: view
-- not_null: rid, kind, source_url
WITH procurements AS (
    FROM {{ ref('records') }} WHERE db = 'pro'
),

entries AS (
    SELECT *, CASE WHEN (fields ->> 'kind') = 'award' THEN 'award' ELSE 'notice' END AS kind, fields AS entry
    FROM procurements
    UNION ALL
    SELECT *, 'award', unnest(fields -> '$.awards[*]') FROM procurements
)

SELECT
    db, s, rid, kind,
    fields ->> 'title' AS title,
    fields ->> 'buyer' AS buyer,
    entry ->> 'supplier' AS supplier,
    TRY_CAST(entry ->> 'amount' AS DECIMAL(18, 2)) AS amount,
    entry ->> 'currency' AS currency,
    coalesce(TRY_CAST(entry ->> 'awarded' AS DATE), rdate::DATE) AS date,
    coalesce(entry ->> 'status', fields ->> 'status') AS status,
    coalesce(fields ->> 'url', source_url) AS source_url,
    removed_at
FROM entries
