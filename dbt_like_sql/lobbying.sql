-- A row for each registration or communication report, from every `lob` source.
-- `client` is the organization on whose behalf the lobbying is done, also when it lobbies for itself.
-- materialized: view
-- not_null: rid, kind, source_url
SELECT
    db, s, rid,
    coalesce(fields ->> 'kind', 'registration') AS kind,
    fields ->> 'client' AS client,
    fields ->> 'firm' AS firm,
    fields ->> 'lobbyist' AS lobbyist,
    fields ->> '$.subjects[*]' AS subjects,
    fields ->> '$.institutions[*]' AS institutions,
    coalesce(TRY_CAST(fields ->> 'communicated' AS DATE), rdate::DATE) AS date,
    source_url,
    removed_at
FROM {{ ref('records') }}
WHERE db = 'lob'
