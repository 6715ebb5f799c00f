-- Takes `placed`, `known`, `spent`, page_limits and state_seeds. Gives `budgeted`: the captures, of which those of new pages
-- are left out once a budget is spent. The pages nearest to the seeds go first.
CREATE TABLE over_budget AS
WITH new_pages AS (
    SELECT url_key, key_of(host_of(url)) AS host_key, placed.seed, min(placed.depth) AS depth, min(captured_at) AS captured_at
    FROM placed LEFT JOIN known USING (url_key)
    WHERE getvariable('has_limits') AND reason IS NULL AND placed.kind = 'page' AND asked IS NOT true
    GROUP BY ALL
),
by_host AS (
    SELECT new_pages.*, CASE
        WHEN coalesce(pages, 0) + row_number() OVER (PARTITION BY host_key ORDER BY depth, captured_at, url_key) > max_pages_per_host
            THEN 'scope.max_pages_per_host'
    END AS budget
    FROM new_pages LEFT JOIN (SELECT host_key, sum(pages) AS pages FROM spent GROUP BY ALL) USING (host_key), page_limits
),
by_seed AS (
    SELECT by_host.* REPLACE (coalesce(budget, CASE
        WHEN coalesce(pages, 0) + row_number() OVER (PARTITION BY seed, budget ORDER BY depth, captured_at, url_key) > max_pages
            THEN 'max_pages of its seed'
    END) AS budget)
    FROM by_host
    LEFT JOIN (SELECT seed, sum(pages) AS pages FROM spent GROUP BY ALL) USING (seed)
    LEFT JOIN (SELECT url AS seed, max_pages FROM state_seeds) USING (seed)
)
SELECT url_key, coalesce(budget, CASE
    WHEN pages + row_number() OVER (PARTITION BY budget ORDER BY depth, captured_at, url_key) > max_pages THEN 'scope.max_pages'
END) AS budget
FROM by_seed, (SELECT coalesce(sum(pages), 0) AS pages FROM spent), page_limits;

CREATE VIEW budgeted AS
SELECT placed.* REPLACE (coalesce(reason, budget) AS reason), visited_at
FROM placed LEFT JOIN over_budget USING (url_key) LEFT JOIN known USING (url_key);
