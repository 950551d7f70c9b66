-- A row for each record, with its latest whole version or, if it has none, its latest.
-- materialized: per_history
WITH of_record AS (
    SELECT
        rid,
        arg_max(place, (is_whole::BIGINT << 32) + place) AS place,
        min(first_seen) AS first_seen,
        max(last_seen) AS last_seen,
        max(listed_at) AS last_listed_at,
        arg_max(day, listed_at) AS day
    FROM {{ ref('record_history') }}
    GROUP BY rid
),

-- Where imports differ from crawls, the latest of each kind fills in what the other does not show.
of_other_kind AS (
    SELECT rid, NOT is_separate_import AS is_separate_import, arg_max(fields, place) AS other_fields
    FROM {{ ref('record_history') }}
    WHERE {{ imports_differ }} AND is_whole AND sightings > 1
    GROUP BY ALL
),

documents AS (
    SELECT rid, place, unnest(parts) AS part FROM {{ ref('record_history') }} WHERE has_interrupted_document IS NOT NULL
),

-- A search covers every version, so a document counts as read if any version has its words.
unread AS (
    SELECT rid, place, count(DISTINCT part.file_hash) AS unread_documents
    FROM documents AS this
    ANTI JOIN documents AS other
        ON other.rid = this.rid AND other.part.document.is_read
        AND (other.part.file_hash = this.part.file_hash OR other.part.visible_hash = this.part.visible_hash)
    WHERE NOT part.document.is_read
    GROUP BY ALL
),

removed AS (
    SELECT rid, listed_at AS removed_at FROM {{ ref('absences') }} WHERE nth = 2 AND next_crawl_id IS NULL
)

SELECT
    db, s, rid, uid, rdate,
    CASE WHEN other_fields IS NULL THEN fields ELSE json_merge_patch(other_fields, coalesce(fields, '{}')) END AS fields,
    source_url, crawl_id, is_whole, pass_number, location,
    stores_once AS is_shared, of_record.* EXCLUDE (rid, place), removed_at, unread_documents
FROM {{ ref('record_history') }} JOIN of_record USING (rid, place)
LEFT JOIN of_other_kind USING (rid, is_separate_import) LEFT JOIN unread USING (rid, place) LEFT JOIN removed USING (rid)
