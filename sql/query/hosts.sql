-- Takes the view `hosts`. Gives a summary of up to $limit hosts, those in trouble first, and then the largest.
SELECT host, status, pages, queued + capped AS waiting, failed, blocked, skipped, coalesce(reason, sick) AS reason, count(*) OVER () AS of_hosts
FROM hosts
ORDER BY failing OR sick IS NOT NULL DESC, status = 'blocked' DESC, pages DESC, host
LIMIT $limit;
