-- Gives each site's live pages, bytes, hosts and duplicates, the largest first.
SELECT
    site AS label, count(*) AS pages, sum(bytes)::BIGINT AS bytes, count(DISTINCT host) AS hosts,
    count(duplicate_kind) AS duplicates
FROM page_facts()
GROUP BY site
ORDER BY pages DESC, label;
