-- A row for each page from which the crawls that are being added get their sightings, without its body.
-- A crawl that continues another gives only the records that differ, and that other's last sighting of each.
-- materialized: step
{%- if not has_shared_pages %}
SELECT * EXCLUDE (data, blob), crawl_id AS written_for FROM {{ ref('page_sightings') }}
{%- else %}
WITH sides AS (
    SELECT crawl_id AS written_for, crawl_id, follows AS other, continues, with_references FROM {{ source('links') }}
    UNION ALL
    SELECT crawl_id, follows, crawl_id, continues, true FROM {{ source('links') }} WHERE follows IS NOT NULL
),

seen AS NOT MATERIALIZED (
    SELECT page.* EXCLUDE (data, blob), written_for, other, continues
    FROM {{ ref('page_sightings') }} AS page JOIN sides USING (crawl_id)
    WHERE with_references OR is_earlier OR stored_in = crawl_id
),

differing AS (
    SELECT written_for, rid
    FROM seen AS page
    ANTI JOIN {{ ref('page_references') }} AS reference
        ON reference.crawl_id = other AND page.stored_in <> written_for
        AND {{ is_in_run('page.stored_in', 'page.row_number') }}
    WHERE continues AND (page.crawl_id <> written_for OR page.stored_in IS DISTINCT FROM other)
    UNION
    SELECT written_for, unnest(partial_rids) FROM sides JOIN {{ ref('crawls') }} USING (crawl_id) WHERE continues
)

SELECT * EXCLUDE (other, continues) FROM seen WHERE NOT continues
UNION ALL
SELECT * EXCLUDE (other, continues) FROM seen SEMI JOIN differing USING (written_for, rid) WHERE continues
{%- endif %}
