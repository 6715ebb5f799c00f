-- Takes waiting_hosts. Gives the first moment at which anything may be fetched, or null if nothing waits.
SELECT min(greatest(next_allowed, not_before)) AS next_at FROM waiting_hosts;
