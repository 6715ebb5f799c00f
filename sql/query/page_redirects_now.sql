-- Takes one crawl's `fetches`. Gives where each of $urls redirects to, if it still does.
-- A failure that may pass, which is one of the $transient outcomes, does not end a redirect.
SELECT url, arg_max_null(redirect_to, fetched_at) AS redirect_to
FROM fetches
WHERE list_contains($urls, url) AND kind IN ('page', 'link') AND NOT list_contains($transient, outcome)
GROUP BY url;
