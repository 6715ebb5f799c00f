-- Takes one crawl's `fetches`. Gives `ways_in`: $url, and the URLs that lead to it by redirects, as they last answered.
-- A failure that may pass, such as a timeout, does not end a redirect.
CREATE TABLE ways_in AS
WITH RECURSIVE redirects AS MATERIALIZED (SELECT DISTINCT url, redirect_to FROM fetches WHERE redirect_to IS NOT NULL AND kind IN ('page', 'link')),
ever(url) AS (SELECT $url::VARCHAR UNION SELECT redirects.url FROM redirects JOIN ever ON redirect_to = ever.url),
standing AS MATERIALIZED (
    SELECT url, arg_max_null(redirect_to, fetched_at) AS redirect_to
    FROM fetches SEMI JOIN (FROM ever WHERE url <> $url) USING (url)
    WHERE kind IN ('page', 'link') AND NOT list_contains($transient, outcome)
    GROUP BY url
),
still(url) AS (SELECT $url::VARCHAR UNION SELECT standing.url FROM standing JOIN still ON redirect_to = still.url)
FROM still;
