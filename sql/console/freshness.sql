-- Takes one crawl's `freshness`. Gives one row: the estimated share of its pages that are up to date, and those overdue.
SELECT sum(freshness * pages) / sum(pages) FILTER (freshness IS NOT NULL) AS share, sum(overdue)::BIGINT AS overdue
FROM freshness;
