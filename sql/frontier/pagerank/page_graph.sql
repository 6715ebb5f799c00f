-- Takes a crawl's published tables, their views and the functions of lake/views/study.sql.
-- Gives `nodes` and `arcs`, its pages and the links that pass rank on, and `node_hosts`, the hosts of those pages.

-- The pages whose last answer, outages aside, was a redirect. That is then their one link.
CREATE TABLE redirects AS
SELECT hash(crawl, url) AS source, hash(crawl, arg_max_null(redirect_to, fetched_at)) AS target
FROM fetches
WHERE kind = 'page' AND status < 500 AND status <> 429 AND url IN (SELECT url FROM fetches WHERE redirect_to IS NOT NULL)
GROUP BY crawl, url HAVING arg_max_null(redirect_to, fetched_at) <> url;

CREATE TABLE arcs AS
SELECT source, target
FROM link_ends() ANTI JOIN redirects USING (source)
WHERE NOT nofollow AND source <> target AND kind NOT IN ('entry', 'sitemap', 'feed')
UNION ALL FROM redirects;

-- The few URLs that are not in the graph are taken out afterwards, so that no join has to hold the text of the many.
CREATE TABLE nodes AS FROM node_urls();

DELETE FROM nodes WHERE node IN (
    WITH wanted AS (
        SELECT target AS node FROM arcs
        UNION ALL SELECT DISTINCT source FROM arcs
        UNION ALL SELECT hash(crawl, url) FROM pages
    )
    SELECT node FROM nodes ANTI JOIN wanted USING (node)
);

CREATE TABLE node_hosts AS SELECT host_node, host_of(any_value(url)) AS host, key_of(host) AS host_key FROM nodes GROUP BY host_node;
