-- A row for each sighting that counts, with its version. Where a page is gone, `fields` keeps that page's last values.
-- materialized: view
SELECT
    history.* REPLACE (coalesce(found.fields::JSON, history.fields) AS fields),
    found.fields IS NOT NULL AS has_stale_page,
    coalesce(version, 1) AS version, coalesce(is_whole, NOT has_failed_page) AS is_whole,
    stale_fields, is_unconfirmed, was_reread
FROM {{ ref('record_history') }} AS history LEFT JOIN {{ ref('comparisons') }} AS found USING (rid, place)
