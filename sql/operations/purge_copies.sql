-- Takes judged_documents, state_history and is_purged. Gives up to $limit of the live pages that a purge would leave,
-- and that have the very text of a version that it would erase; and their `total`.
SELECT url, count(*) OVER () AS total
FROM state_history SEMI JOIN (SELECT text_hash FROM judged_documents WHERE is_erased) USING (text_hash)
WHERE live AND NOT is_purged(url)
ORDER BY url
LIMIT $limit;
