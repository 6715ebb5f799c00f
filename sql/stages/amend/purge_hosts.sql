-- Takes `stored`, the state's hosts, and is_purged. Gives the rows to keep.
FROM stored WHERE NOT is_purged(host);
