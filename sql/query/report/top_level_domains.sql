-- Gives each top-level domain's live pages, bytes, hosts and duplicates, the largest first.
WITH by_host AS (
    SELECT host, count(*) AS pages, sum(bytes) AS bytes, count(duplicate_kind) AS duplicates FROM page_facts() GROUP BY host
)
SELECT
    CASE WHEN regexp_matches(host, '^\[|^[0-9.]+$') THEN 'IP addresses' ELSE '.' || split_part(rtrim(host, '.'), '.', -1) END AS label,
    sum(pages)::BIGINT AS pages, sum(bytes)::BIGINT AS bytes, count(*) AS hosts, sum(duplicates)::BIGINT AS duplicates
FROM by_host
GROUP BY label
ORDER BY pages DESC, label;
