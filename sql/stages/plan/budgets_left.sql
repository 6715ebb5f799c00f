-- Takes `spent`, shard_queues and shard_hosts. Gives what is left of each budget that a shard has to keep: a host's
-- ($max_pages_per_host), and a seed's, once for every shard that has work for it.
WITH used AS MATERIALIZED (FROM spent)
SELECT 'host' AS budget, host AS name, shard, ($max_pages_per_host::BIGINT - sum(pages))::BIGINT AS pages
FROM used JOIN shard_hosts USING (host_key)
WHERE $max_pages_per_host IS NOT NULL
GROUP BY host, shard
UNION ALL
SELECT 'seed', url, shard, (max_pages - coalesce(pages, 0))::BIGINT
FROM state_seeds
LEFT JOIN (SELECT seed AS url, sum(pages) AS pages FROM used GROUP BY ALL) USING (url)
LEFT JOIN (SELECT DISTINCT seed AS url, shard FROM shard_queues WHERE fresh AND kind <> 'link') USING (url)
WHERE max_pages IS NOT NULL;
