-- Takes the view `hosts`. Gives a summary of up to $limit hosts, those in trouble first, and then the largest.
SELECT host, status, pages, queued + capped AS waiting, failed, blocked, skipped, coalesce(reason, sick, commonest_error) AS reason,
    count(*) OVER () AS of_hosts
FROM hosts
ORDER BY in_trouble DESC, status = 'paused' DESC, failed > fetched / 10 DESC, pages DESC, host
LIMIT $limit;
