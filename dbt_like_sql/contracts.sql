-- A row for each tender notice, and for each supplier of each award, from every `pro` source.
-- `amount` is as stated, so an amendment or a shared award repeats it. Sum `amount_to_sum`.
-- `is_competitive` is NULL where the source does not say, or its `method` leaves that in doubt.
-- materialized: view
-- not_null: rid, kind, source_url
WITH shares AS (
    -- Suppliers that show the same amount in one competition are taken to share it.
    SELECT
        *,
        count(DISTINCT supplier_key) OVER same_amount AS suppliers,
        count(*) OVER same_amount AS parts,
        row_number() OVER (same_amount ORDER BY supplier, rid, item) AS part,
        (amount::DECIMAL(38, 2) * 100)::HUGEINT AS cents
    FROM {{ ref('procurements') }}
    WINDOW same_amount AS (PARTITION BY s, competition, amount, not_summed)
),

stated AS (
    SELECT
        db, s, rid, item, kind, title, buyer, supplier, amount, currency, date, status, source_url, removed_at,
        amount_text, not_summed, suppliers, method, is_competitive,
        CASE
            WHEN not_summed IS NOT NULL THEN NULL
            WHEN suppliers <= 1 THEN amount
            -- The parts differ by a cent at most, and add up to the whole.
            ELSE ((cents * part // parts - cents * (part - 1) // parts) * 0.01)::DECIMAL(18, 2)
        END AS amount_to_sum
    FROM shares
)

SELECT
    db, s, rid, kind, title, buyer, supplier, amount, currency, date, status, source_url, removed_at, amount_text,
    amount_to_sum, not_summed,
    CASE WHEN not_summed IS NULL THEN greatest(suppliers, 1) END AS shared_by,
    method, is_competitive
FROM {{ counted_once('contracts', 'stated', ref('mentions')) }}
