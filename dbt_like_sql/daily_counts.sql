-- A row for each source and day that has records, by the day under which the site last listed them.
-- It counts every record that we hold, including those since taken down.
-- materialized: view
-- unique: db, s, day
SELECT db, s, day, count(*) AS records FROM {{ ref('current_versions') }} WHERE day IS NOT NULL GROUP BY ALL
