-- Takes one crawl's views. Gives the $limit commonest reasons why its URLs gave no new document, with an example each.
-- If the crawl has pages, only the URLs visited after $since, in batches from $batch on, count, and those that wait for
-- a failing host.
WITH live AS (SELECT url_key FROM state_history WHERE live),
crawl_is AS (SELECT count(*) = 0 AS empty FROM live),
answers AS (
    SELECT url, outcome, error, redirect_to, content_type, left_out
    FROM fetches
    WHERE kind <> 'asset' AND (batch >= $batch::BIGINT OR (SELECT empty FROM crawl_is))
    QUALIFY row_number() OVER (PARTITION BY url ORDER BY fetched_at DESC) = 1
),
failing AS (SELECT host, last_error FROM hosts WHERE failing),
judged AS (
    SELECT
        url, depth, error,
        CASE
            WHEN state IN ('blocked', 'skipped', 'capped') OR reason = 'held back' THEN ('rule', reason)
            WHEN state = 'failed' OR (state = 'queued' AND outcome IS NOT NULL) THEN ('failed', reason)
            WHEN state = 'queued' AND failing.host IS NOT NULL THEN ('host', last_error)
            WHEN state = 'queued' THEN ('waiting', NULL)
            WHEN redirect_to IS NOT NULL THEN ('redirect', NULL)
            WHEN outcome = 'unwanted_type' THEN ('unwanted_type', content_type)
            WHEN kind <> 'page' THEN ('listing', kind)
            WHEN left_out IS NOT NULL THEN ('rule', left_out)
            WHEN url_key IN (FROM live) THEN ('unchanged', NULL)
            ELSE ('rule', coalesce(error, 'it gave no document'))
        END::STRUCT(cause VARCHAR, detail VARCHAR) AS why
    FROM keyed_urls LEFT JOIN answers USING (url) LEFT JOIN failing USING (host)
    WHERE (kind = 'page' OR url = seed) AND (
        (SELECT empty FROM crawl_is)
        OR epoch(visited_at) >= $since::DOUBLE
        OR (state = 'queued' AND failing.host IS NOT NULL)
    )
)
SELECT
    why.cause AS cause, why.detail AS detail, count(*) AS urls,
    arg_min(url, (depth, url)) AS example, arg_min_null(error, (depth, url)) AS error
FROM judged
GROUP BY ALL
ORDER BY urls DESC, min(depth), example
LIMIT $limit;
