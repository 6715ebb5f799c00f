-- Takes `requests`. Gives the newest $limit of them, and their `total`.
SELECT * EXCLUDE (links_changed), count(*) OVER () AS total FROM requests ORDER BY fetched_at DESC LIMIT $limit;
