-- Takes waiting_hosts. Gives up to $limit hosts for a slice of $duration, those that have waited longest. A slice
-- waits up to $max_idle for a host's delay, and up to $max_idle_if_failing for a host that has been failing.
WITH within_reach AS (
    FROM waiting_hosts
    WHERE urls > 0 AND next_allowed < $now + CASE WHEN troubled THEN $max_idle_if_failing ELSE $max_idle END
)
FROM within_reach
WHERE next_allowed < (SELECT greatest(min(next_allowed), $now) FROM within_reach) + $duration
ORDER BY next_allowed, priority DESC, best DESC, host
LIMIT $limit;
