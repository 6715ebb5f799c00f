-- Takes state_urls, state_assets, state_seeds and page_limits.
-- Gives `spent`, the pages that count against the budgets, and `limited_urls`: state_urls with `capped_by`, the budget
-- that keeps a URL from being fetched. With no budget set, both fold away before a URL is read.
-- Gives limited_assets likewise, and the macro with_caps, which adds `capped_by` to any part of state_urls.
SET VARIABLE has_limits = (
    EXISTS (FROM page_limits WHERE max_pages IS NOT NULL OR max_pages_per_host IS NOT NULL)
    OR EXISTS (FROM state_seeds WHERE max_pages IS NOT NULL)
);
SET VARIABLE has_caps = getvariable('has_limits') OR EXISTS (FROM page_limits WHERE max_detours IS NOT NULL);

CREATE OR REPLACE VIEW spent WITH (DEFER_BINDING) AS
SELECT crawl, host_key, seed, count(*) AS pages
FROM state_urls
WHERE getvariable('has_limits') AND asked AND kind = 'page'
GROUP BY ALL;

CREATE OR REPLACE MACRO with_caps(some_urls) AS TABLE
WITH used AS MATERIALIZED (FROM spent),
full_crawls AS (
    SELECT crawl, CASE WHEN coalesce(pages, 0) >= max_pages THEN 'scope.max_pages' ELSE 'scope.max_pages_per_host' END AS setting
    FROM page_limits LEFT JOIN (SELECT crawl, sum(pages) AS pages FROM used GROUP BY ALL) USING (crawl)
    WHERE coalesce(pages, 0) >= max_pages OR max_pages_per_host = 0
),
full_hosts AS (
    SELECT crawl, host_key, 'scope.max_pages_per_host' AS setting
    FROM used JOIN page_limits USING (crawl)
    GROUP BY crawl, host_key HAVING sum(pages) >= min(max_pages_per_host)
),
full_seeds AS (
    SELECT seeds.crawl, seeds.url AS seed, 'max_pages of its seed' AS setting
    FROM state_seeds seeds LEFT JOIN used ON used.crawl = seeds.crawl AND used.seed = seeds.url
    WHERE getvariable('has_limits') AND max_pages IS NOT NULL
    GROUP BY seeds.crawl, seeds.url HAVING coalesce(sum(pages), 0) >= min(max_pages)
)
SELECT
    urls.*,
    CASE
        WHEN NOT getvariable('has_caps') OR asked OR kind = 'link' THEN NULL
        WHEN detours > max_detours THEN 'selection.max_detours'
        ELSE coalesce(full_crawls.setting, full_hosts.setting, full_seeds.setting)
    END AS capped_by
FROM query_table(some_urls) urls
LEFT JOIN (SELECT crawl, max_detours FROM page_limits WHERE max_detours IS NOT NULL) USING (crawl)
LEFT JOIN full_crawls USING (crawl)
LEFT JOIN full_hosts USING (crawl, host_key)
LEFT JOIN full_seeds USING (crawl, seed);

CREATE OR REPLACE VIEW limited_urls WITH (DEFER_BINDING) AS FROM with_caps(state_urls);

CREATE OR REPLACE VIEW limited_assets WITH (DEFER_BINDING) AS
SELECT
    assets.*,
    CASE WHEN NOT keeps_assets THEN 'fetch.assets' WHEN NOT asked AND coalesce(spent, 0) >= max_assets THEN 'fetch.max_assets' END AS capped_by
FROM state_assets assets
JOIN page_limits USING (crawl)
LEFT JOIN (
    SELECT crawl, count(*) AS spent FROM state_assets SEMI JOIN (FROM page_limits WHERE max_assets IS NOT NULL) USING (crawl)
    WHERE asked GROUP BY crawl
) USING (crawl);
