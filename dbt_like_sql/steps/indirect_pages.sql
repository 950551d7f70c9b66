-- A row for each page that its crawl's own `pages` file does not hold whole: one that is stored by reference,
-- one whose data has not changed since an earlier crawl, and one that an earlier pass saw.
-- materialized: view
{%- if not has_shared_pages %}
SELECT *, crawl_id AS stored_in, true AS is_earlier FROM {{ source('earlier_pages') }}
{%- else %}
WITH found AS NOT MATERIALIZED (
    SELECT
        page.* REPLACE (
        {%- for column in of_the_reference %}
            reference.{{ column }} AS {{ column }}{{ ',' if not loop.last }}
        {%- endfor %}
        ),
        page.crawl_id AS stored_in
    FROM {{ source('shared_pages') }} AS page
    JOIN {{ ref('page_references') }} AS reference ON {{ is_in_run('page.crawl_id', 'page.row_number') }}
    WHERE reference.crawl_id IN (SELECT crawl_id FROM {{ ref('crawls') }} WHERE referenced_pages > 0)
    UNION ALL BY NAME
    SELECT *, crawl_id AS stored_in FROM {{ source('shared_pages') }} WHERE data_elsewhere
    UNION ALL BY NAME
    SELECT *, true AS is_earlier FROM {{ source('earlier_pages') }}
),

emptied AS NOT MATERIALIZED (
    FROM found WHERE data_elsewhere
),

{%- set contents = ['data', 'blob', 'text', 'visible_text', 'metadata'] %}

first_stored AS (
    SELECT data_hash{% for column in contents %}, any_value({{ column }}) AS {{ column }}{% endfor %}
    FROM (FROM {{ source('shared_pages') }} UNION ALL BY NAME FROM {{ source('earlier_pages') }})
    WHERE data_hash IN (SELECT data_hash FROM emptied)
    GROUP BY data_hash
)

FROM found WHERE NOT data_elsewhere
UNION ALL BY NAME
SELECT emptied.* REPLACE (
{%- for column in contents %}
    CASE
        WHEN is_repeat OR {{ column in ('data', 'blob') }} THEN first_stored.{{ column }} ELSE emptied.{{ column }}
    END AS {{ column }}{{ ',' if not loop.last }}
{%- endfor %}
)
FROM emptied LEFT JOIN first_stored USING (data_hash)
{%- endif %}
