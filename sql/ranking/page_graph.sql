-- Takes a crawl's published tables and their views. Gives `nodes` and `arcs`, its pages and the links that pass rank on.
-- A node is a hash that lives only here, so it need not be the slower key_of.

-- The pages whose last answer, outages aside, was a redirect. That is then their one link.
CREATE TABLE redirects AS
SELECT url AS source, arg_max_null(redirect_to, fetched_at) AS target
FROM fetches
WHERE kind = 'page' AND status < 500 AND status <> 429 AND url IN (SELECT url FROM fetches WHERE redirect_to IS NOT NULL)
GROUP BY url HAVING target <> url;

CREATE VIEW followed AS
SELECT source, target
FROM current_links ANTI JOIN redirects USING (source)
WHERE NOT nofollow AND source <> target AND kind NOT IN ('entry', 'sitemap', 'feed')
UNION ALL FROM redirects;

CREATE TABLE arcs AS SELECT hash(source) AS source, hash(target) AS target FROM followed;

CREATE TABLE nodes AS
WITH urls AS (
    SELECT target AS url FROM followed
    UNION ALL SELECT url FROM fetches WHERE links_changed AND hash(url) IN (SELECT source FROM arcs)
    UNION ALL SELECT source FROM redirects
    UNION ALL SELECT url FROM pages
)
SELECT hash(url) AS node, url, key_of(host_of(url)) AS host_key FROM (SELECT DISTINCT url FROM urls);
