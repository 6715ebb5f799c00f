-- Takes `requests`. Gives the newest $most of them, and their `total`.
SELECT * EXCLUDE (links_changed), count(*) OVER () AS total FROM requests ORDER BY fetched_at DESC LIMIT $most;
