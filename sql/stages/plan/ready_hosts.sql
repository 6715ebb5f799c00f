-- Takes waiting_hosts. Gives up to $most hosts for a slice of $duration, those that have waited longest. A slice
-- waits up to $patience for a host's delay, and up to $patience_with_trouble for a host that has been failing.
WITH within_reach AS (
    FROM waiting_hosts
    WHERE urls > 0 AND next_allowed < $now + CASE WHEN troubled THEN $patience_with_trouble ELSE $patience END
)
FROM within_reach
WHERE next_allowed < (SELECT greatest(min(next_allowed), $now) FROM within_reach) + $duration
ORDER BY next_allowed, priority DESC, best DESC, host
LIMIT $most;
