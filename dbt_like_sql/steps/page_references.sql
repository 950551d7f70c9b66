-- A row for each run of pages that a crawl stored by reference, cut into blocks so that a page finds its run quickly.
-- materialized: view
SELECT *, unnest(range(first_row // {{ rows_a_block }}, (first_row + row_count - 1) // {{ rows_a_block }} + 1)) AS block
FROM {{ source('page_references') }}
