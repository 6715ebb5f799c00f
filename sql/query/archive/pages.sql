-- The live pages, with the seeds first.
SELECT page_id AS id, url, strftime(fetched_at, '%Y-%m-%dT%H:%M:%S.%gZ') AS ts, coalesce(title, url) AS title
FROM pages
WHERE NOT is_purged(url)
ORDER BY depth, url;
