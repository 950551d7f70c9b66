-- A row for each expense, from every `exp` source. Sum `amount_to_sum`.
-- materialized: view
-- not_null: rid, source_url
SELECT
    db, s, rid,
    fields ->> 'person' AS person,
    fields ->> 'organization' AS organization,
    fields ->> 'category' AS category,
    fields ->> 'purpose' AS purpose,
    fields ->> 'supplier' AS supplier,
    rdate::DATE AS date,
    amount, amount_text, currency,
    CASE WHEN not_summed IS NULL THEN amount END AS amount_to_sum,
    not_summed, source_url, removed_at
FROM {{ ref('money_entries') }}
WHERE db = 'exp'
