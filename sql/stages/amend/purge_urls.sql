-- Takes `stored`, a state table with a row for a URL, and is_purged. Gives the rows to keep.
FROM stored WHERE NOT is_purged(url);
