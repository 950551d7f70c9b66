-- A row for each office for which Toronto's summary states more contributions than are stored.
-- materialized: view
WITH offices AS (
    SELECT
        db, s, fields ->> 'election' AS election, lower(strip_accents(fields ->> 'office')) AS office_key,
        min(fields ->> 'office') AS office,
        max(TRY_CAST(fields ->> 'stated_count' AS BIGINT)) AS stated,
        count(*) FILTER ((fields ->> 'stated_count') IS NULL) AS held
    FROM {{ ref('latest_versions') }}
    WHERE db = 'don' AND s = 'to'
    GROUP BY ALL
)

SELECT
    db, s, stated - held AS records,
    format(
        'The summary states {:,} contributions for {} in the {}, and {} imported.',
        stated, office, election, CASE held WHEN 0 THEN 'none is' WHEN 1 THEN '1 is' ELSE format('{:,} are', held) END
    ) AS reason
FROM offices
WHERE held < stated
