-- Takes one crawl's `changes`, `documents` and `batches`. Gives the last $limit events of the page at $url, the newest
-- first, each with the fields of its version's records called $name. A removal has its batch's time.
WITH versions AS (
    SELECT batch, fetched_at, [record.fields FOR record IN records IF lower(record.name) = lower($name)] AS records
    FROM documents WHERE url = $url
)
SELECT batch, coalesce(fetched_at, opened_at) AS "at", change, reason, records
FROM (FROM changes WHERE url = $url) JOIN batches USING (batch) LEFT JOIN versions USING (batch)
ORDER BY batch DESC LIMIT $limit;
