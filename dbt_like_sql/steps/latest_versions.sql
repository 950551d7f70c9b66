-- A row for each record, with the last whole sighting of its latest version or, if none is whole, the last.
-- materialized: per_history
WITH of_record AS (
    SELECT
        rid,
        arg_max(place, (((NOT has_failed_page)::BIGINT << 61) + (version << 31) + (is_whole::BIGINT << 30) + place)) AS place,
        coalesce(arg_max(stale_fields, place) FILTER (NOT has_failed_page), []) AS stale_fields,
        min(first_seen) AS first_seen,
        max(last_seen) AS last_seen,
        max(listed_at) AS last_listed_at,
        arg_max(day, listed_at) AS day
    FROM {{ ref('judged_sightings') }}
    GROUP BY rid
),

-- Where imports differ from crawls, the latest of each kind fills in what the other does not show.
of_other_kind AS (
    SELECT rid, NOT is_separate_import AS is_separate_import, arg_max(fields, place) AS other_fields
    FROM {{ ref('judged_sightings') }}
    WHERE {{ imports_differ }} AND is_whole AND sightings > 1
    GROUP BY ALL
),

separate_imports AS NOT MATERIALIZED (
    SELECT rid, place, fields FROM {{ ref('judged_sightings') }}
    WHERE {{ imports_differ }} AND is_separate_import AND is_whole AND sightings > 1
),

-- An import's lists come from tables of their own. One that a file lacks stays as it was last given.
last_lists AS (
    SELECT rid, json_group_object(key, value) AS lists
    FROM (
        SELECT rid, field.key, arg_max(field.value, place) AS value
        FROM (
            FROM separate_imports WHERE rid IN (
                SELECT rid FROM separate_imports GROUP BY rid
                HAVING min(hash(json_keys(fields))) <> max(hash(json_keys(fields)))
            )
        ) AS sighting, json_each(sighting.fields) AS field
        WHERE field.type = 'ARRAY'
        GROUP BY ALL
    )
    GROUP BY rid
),

documents AS (
    SELECT rid, place, unnest(parts) AS part FROM {{ ref('record_history') }} WHERE has_documents
),

-- A search covers every version, so a document counts as read if any version has its words.
unread AS (
    SELECT rid, place, count(DISTINCT part.data_hash) AS unread_documents
    FROM documents AS this
    ANTI JOIN documents AS other
        ON other.rid = this.rid AND other.part.document.is_read
        AND (other.part.data_hash = this.part.data_hash OR other.part.visible_hash = this.part.visible_hash)
        -- An earlier reader may have taken a document for read in which today's finds a part that it cannot read.
        AND (this.part.text_length IS NULL OR other.part.document.reader IS NOT NULL OR this.part.document.reader IS NULL)
    WHERE NOT part.document.is_read
    GROUP BY ALL
),

removed AS (
    SELECT rid, listed_at AS removed_at FROM {{ ref('absences') }} WHERE nth = 2 AND next_crawl_id IS NULL
)

SELECT
    db, s, rid, CASE WHEN rid = stored_rid THEN uid ELSE md5(db || '/' || s || '/' || rid) END AS uid, rdate,
    stored_rid, coalesce(former_rids, []) AS former_rids,
    CASE
        WHEN other_fields IS NULL AND lists IS NULL THEN fields
        ELSE json_merge_patch(coalesce(lists, '{}'), coalesce(other_fields, '{}'), coalesce(fields, '{}'))
    END AS fields,
    source_url, crawl_id, is_whole, pass_number, location,
    stores_once AS is_shared, of_record.* EXCLUDE (rid, place), removed_at, unread_documents
FROM {{ ref('judged_sightings') }} JOIN of_record USING (rid, place)
LEFT JOIN of_other_kind USING (rid, is_separate_import) LEFT JOIN last_lists USING (rid)
LEFT JOIN unread USING (rid, place) LEFT JOIN removed USING (rid)
