-- Takes one crawl's state_hosts. Gives the robots.txt `rules` of $origin on the host $host_key, and its `error` if it is failing.
SELECT
    [record.robots FOR record IN origins IF record.origin = $origin][1] AS rules,
    CASE WHEN failures > 0 OR len(list_filter(origins, lambda origin: origin.failures > 0)) > 0 THEN last_error END AS error,
    to_timestamp(next_allowed) AS next_allowed
FROM state_hosts
WHERE host_key = $host_key;
