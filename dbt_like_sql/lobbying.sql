-- A row for each registration or communication report, from every `lob` source.
-- `client` is the organization on whose behalf the lobbying is done, also when it lobbies for itself.
-- `lobbied` has every person and body that the source names as a target, or else the institutions.
-- `is_replaced` marks a report or version that a later record amends.
-- materialized: view
-- not_null: rid, kind, source_url
SELECT
    db, s, rid,
    coalesce(fields ->> 'kind', 'registration') AS kind,
    fields ->> 'client' AS client,
    fields ->> 'firm' AS firm,
    fields ->> 'lobbyist' AS lobbyist,
    fields ->> '$.subjects[*]' AS subjects,
    -- Ontario writes a dash for none, which older crawls stored.
    [name FOR name IN fields ->> '$.institutions[*]' IF name <> '-'] AS institutions,
    {{ date_of('lobbying') }} AS date,
    source_url,
    removed_at,
    CASE WHEN len(fields ->> '$.lobbied[*]') > 0 THEN fields ->> '$.lobbied[*]' ELSE institutions END AS lobbied,
    coalesce(is_amended, false) AS is_replaced
FROM {{ ref('records') }} AS record
LEFT JOIN (
    SELECT DISTINCT s, (fields ->> 'kind') || '/' || (fields ->> 'amends') AS rid, true AS is_amended
    FROM {{ ref('records') }} AS later
    WHERE db = 'lob' AND removed_at IS NULL AND later.rid <> (fields ->> 'kind') || '/' || (fields ->> 'amends')
) USING (s, rid)
WHERE db = 'lob' AND (fields IS NOT NULL OR NOT starts_with(rid, 'unread/'))
