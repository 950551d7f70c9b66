-- A row for each charity, from every `cha` source. `date` is the day on which its status took effect.
-- materialized: view
SELECT
    db, s, rid, fields ->> 'name' AS charity, fields ->> 'status' AS status, {{ date_of('charities') }} AS date,
    source_url, removed_at
FROM {{ ref('records') }}
WHERE db = 'cha'
