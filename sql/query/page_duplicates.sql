-- Takes one crawl's `documents` and `changes`. Gives up to $limit live duplicates of $original, except $url, and their `total`.
WITH duplicates AS MATERIALIZED (SELECT url, batch, duplicate_kind FROM documents WHERE duplicate_of = $original AND url <> $url)
SELECT url, duplicate_kind, count(*) OVER () AS total
FROM duplicates ANTI JOIN (FROM changes WHERE change <> 'added') later ON later.url = duplicates.url AND later.batch > duplicates.batch
ORDER BY url
LIMIT $limit;
