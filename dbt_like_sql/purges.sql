-- A row for each purged record: when and why, and the hashes of what was erased. `uid` is the MD5 of `db/s/rid`.
-- materialized: view
-- unique: uid
-- not_null: purged_at, reason
SELECT
    db, s, uid,
    min(decided_at) AS purged_at,
    arg_min(reason, decided_at) AS reason,
    any_value(purged_with) AS purged_with,
    list_sort(list_distinct(flatten(list(data_hashes)))) AS data_hashes,
    list_sort(list_distinct([
        {'fetch_id': response.fetch_id, 'sha256': response.sha256}
        FOR response IN flatten(list(responses)) IF response.fate <> 'kept'
    ])) AS erased_responses
FROM {{ source('purges') }}
GROUP BY db, s, uid
