-- A row for each organization's name, once case, accents, punctuation and endings such as Inc. and Ltée are set aside.
-- Several keys may share an `org_id`.
-- A shared name is a lead, not an identity: check the records before saying that two are one organization.
-- materialized: view
-- unique: name_key
-- not_null: name_key, name
WITH counted AS (
    SELECT supplier AS name, 'supplier' AS role, db, s FROM {{ ref('contracts') }} WHERE kind = 'award'
    UNION ALL SELECT buyer, 'buyer', db, s FROM {{ ref('contracts') }}
    UNION ALL SELECT client, 'client', db, s FROM {{ ref('lobbying') }}
    UNION ALL SELECT firm, 'firm', db, s FROM {{ ref('lobbying') }}
    UNION ALL SELECT fields ->> 'name', 'charity', db, s FROM {{ ref('records') }} WHERE db = 'cha'
    UNION ALL SELECT name, NULL, db, s FROM {{ ref('mentions') }}
),

keyed AS (
    FROM counted JOIN {{ ref('organization_names') }} USING (name)
)

SELECT
    name_key,
    min(name) AS name,
    list_sort(list(DISTINCT name)) AS spellings,
    list_sort(list(DISTINCT db || '/' || s)) AS sources,
    count(*) FILTER (role = 'supplier') AS as_supplier,
    count(*) FILTER (role = 'buyer') AS as_buyer,
    count(*) FILTER (role = 'client') AS as_lobbying_client,
    count(*) FILTER (role = 'firm') AS as_lobbying_firm,
    count(*) FILTER (role = 'charity') AS as_charity,
    arg_min(org_id, name) AS org_id
FROM keyed
GROUP BY name_key
