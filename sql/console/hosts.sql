-- Takes one crawl's `hosts`, and the $shell_hosts that have $shells pages stored empty. Gives $limit of the hosts whose
-- name holds $q, from $offset: first those that need attention.
SELECT *, failed > fetched / 10 AS fails_often, count(*) OVER () AS of_hosts
FROM hosts LEFT JOIN (SELECT unnest($shell_hosts::VARCHAR[]) AS host, unnest($shells::BIGINT[]) AS shells) USING (host)
WHERE contains(host, $q)
ORDER BY
    in_trouble DESC, status = 'paused' DESC, coalesce(2 * shells >= pages, false) DESC, len(traps) > 0 DESC,
    fails_often DESC, status = 'capped' DESC, pages DESC, host
LIMIT $limit OFFSET $offset;
