-- A row for each record of {{ db }}/{{ s }} that is stored whole, for a crawler's STATEMENT.
-- materialized: view
SELECT rid
FROM {{ ref('latest_versions') }}
WHERE db = '{{ db }}' AND s = '{{ s }}' AND is_whole
