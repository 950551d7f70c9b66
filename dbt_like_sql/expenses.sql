-- A row for each expense, from every `exp` source. Sum `amount_to_sum`.
-- materialized: view
-- not_null: rid, source_url
WITH stated AS (
    SELECT
        db, s, rid, item,
        fields ->> 'person' AS person,
        fields ->> 'organization' AS organization,
        fields ->> 'category' AS category,
        fields ->> 'purpose' AS purpose,
        fields ->> 'supplier' AS supplier,
        {{ date_of('expenses') }} AS date,
        amount, amount_text, currency,
        CASE WHEN not_summed IS NULL THEN amount END AS amount_to_sum,
        not_summed, source_url, removed_at
    FROM {{ ref('money_entries') }}
    WHERE db = 'exp'
)

SELECT * EXCLUDE (item) FROM {{ counted_once('expenses', 'stated', ref('mentions')) }}
