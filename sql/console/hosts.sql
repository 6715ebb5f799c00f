-- Takes one crawl's `hosts`. Gives $limit of those whose name holds $q, from $offset: first those that need attention.
SELECT *, count(*) OVER () AS of_hosts
FROM hosts
WHERE contains(host, $q)
ORDER BY
    failing OR sick IS NOT NULL DESC, status IN ('blocked', 'paused') DESC, len(traps) > 0 DESC,
    failed > fetched / 10 DESC, status = 'capped' DESC, pages DESC, host
LIMIT $limit OFFSET $offset;
