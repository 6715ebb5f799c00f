-- Takes one crawl's `documents` and `changes`. Gives up to $limit live copies of $original, but for $url, and their `total`.
WITH copies AS MATERIALIZED (SELECT url, batch, duplicate_kind FROM documents WHERE duplicate_of = $original AND url <> $url)
SELECT url, duplicate_kind, count(*) OVER () AS total
FROM copies ANTI JOIN (FROM changes WHERE change <> 'added') later ON later.url = copies.url AND later.batch > copies.batch
ORDER BY url
LIMIT $limit;
