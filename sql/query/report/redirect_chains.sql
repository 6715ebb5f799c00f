-- Gives each chain of redirects from its start, the longest first, with how it ends. A circle that nothing leads
-- into starts at its least URL.
WITH continued AS (SELECT DISTINCT crawl, path[2] AS url FROM redirect_paths()),
entered AS (SELECT DISTINCT crawl, unnest(path[2:]) AS url FROM redirect_paths() WHERE loops AND url <> destination),
starts AS (
    FROM redirect_paths() ANTI JOIN continued USING (crawl, url)
    UNION ALL
    FROM redirect_paths() ANTI JOIN entered USING (crawl, url) WHERE url = destination AND url = list_min(path)
)
SELECT path, len(path) - 1 AS hops, health, cause
FROM starts JOIN url_health() USING (crawl, url)
ORDER BY hops DESC, url;
