-- A row for each pair of organizations that may be one. Judge it with `pipe org same` or `pipe org different`.
-- materialized: view
-- check: org_id <> other_org_id
SELECT org_id, name, other_org_id, other_name, score, reason FROM {{ source('suggestions') }}
