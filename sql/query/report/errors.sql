-- Gives the requests that failed, by outcome, with every retry. It is no error to have no robots.txt or sitemap, or
-- to wait for the browser. What a rendered page asks for counts only through that page's outcome.
SELECT outcome AS label, count(*) AS requests
FROM fetches
WHERE outcome NOT IN ('ok', 'not_modified', 'redirect', 'unwanted_type', 'render_postponed') AND page_url IS NULL
    AND (kind IN ('page', 'link') OR outcome <> 'client_error')
GROUP BY outcome
ORDER BY requests DESC, label;
