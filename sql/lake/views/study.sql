-- Takes the published tables and their views. Gives the table functions that sql/query/report/ and sql/frontier/pagerank/ share.
-- They are macros and not views, so that they cost nothing until a query calls them.

-- The live pages without their text, each with a number for the graph, and with the response that it came in.
CREATE OR REPLACE MACRO page_facts() AS TABLE
SELECT
    crawl, hash(crawl, url) AS node, url, pages.host, pages.site, pages.depth, fetched_at, published_at, title, language,
    format, charset, word_count, duplicate_kind, markup_faults, bytes, server
FROM pages LEFT JOIN (SELECT crawl, url, fetched_at, bytes, server FROM fetches WHERE outcome = 'ok' AND kind <> 'asset') USING (crawl, url, fetched_at);

-- The current links with a number for each end, which is far cheaper to join and group by than a URL.
CREATE OR REPLACE MACRO link_ends() AS TABLE
SELECT hash(crawl, source) AS source, hash(crawl, target) AS target, kind, nofollow FROM current_links;

-- The URL behind each number, with a number for its host: every page, and both ends of every link or redirect there has been.
CREATE OR REPLACE MACRO node_urls() AS TABLE
WITH named AS (
    SELECT crawl, target AS url FROM links
    UNION ALL SELECT crawl, url FROM fetches WHERE links_changed OR redirect_to IS NOT NULL AND page_url IS NULL AND kind <> 'asset'
    UNION ALL SELECT crawl, redirect_to FROM fetches WHERE redirect_to IS NOT NULL AND page_url IS NULL AND kind <> 'asset'
    UNION ALL SELECT crawl, url FROM documents
)
SELECT node, url, hash(host_of(url)) AS host_node FROM (SELECT DISTINCT hash(crawl, url) AS node, url FROM named);

-- The last answer to each URL that has been asked for, leaving out assets and the robots.txt files read for them.
CREATE OR REPLACE MACRO last_answers() AS TABLE
WITH newest AS (SELECT crawl, url, max(fetched_at) AS fetched_at FROM fetches WHERE page_url IS NULL AND kind <> 'asset' GROUP BY ALL)
SELECT crawl, url, kind, outcome, status, redirect_to FROM fetches SEMI JOIN newest USING (crawl, url, fetched_at)
WHERE page_url IS NULL AND kind <> 'asset';

-- For each URL that redirects: every URL from it to the last, and whether they go round in a circle.
CREATE OR REPLACE MACRO redirect_paths() AS TABLE
WITH RECURSIVE hops AS MATERIALIZED (
    SELECT crawl, url, redirect_to FROM last_answers()
    WHERE outcome IN ('redirect', 'redirect_loop') AND redirect_to IS NOT NULL AND kind NOT IN ('robots', 'tdmrep')
),
walks AS (
    SELECT crawl, url, [url, redirect_to] AS path, url = redirect_to AS loops FROM hops
    UNION ALL
    SELECT walks.crawl, walks.url, list_append(path, redirect_to), list_contains(path, redirect_to)
    FROM walks JOIN hops ON hops.crawl = walks.crawl AND hops.url = path[-1]
    WHERE NOT loops AND len(path) <= 20
)
SELECT *, path[-1] AS destination FROM walks QUALIFY len(path) = max(len(path)) OVER (PARTITION BY crawl, url);

-- What a reader who opens a URL gets in the end: `working`, `broken`, `unclear` or `unchecked`, with the `cause`.
-- A URL that has no row here has never been asked for.
CREATE OR REPLACE MACRO url_health() AS TABLE
WITH answers AS (
    SELECT
        crawl, url,
        CASE
            WHEN status BETWEEN 200 AND 299 OR outcome = 'not_modified' THEN 'working'
            WHEN outcome = 'forbidden_address' THEN 'unchecked'
            WHEN status IN (401, 403, 407, 429, 451) OR status >= 600 THEN 'unclear'  -- may be meant for crawlers alone
            ELSE 'broken'
        END AS health,
        CASE WHEN status >= 400 THEN 'HTTP ' || status WHEN health <> 'working' THEN outcome END AS cause
    FROM last_answers()
),
-- Nothing is asked of an origin before its robots.txt, so that is where a dead one shows.
dead_origins AS (
    SELECT crawl, url[:-11] AS origin, key_of(host_of(url)) AS host_key, outcome
    FROM last_answers() WHERE kind = 'robots' AND outcome IN ('dns', 'refused', 'tls') AND url LIKE '%/robots.txt'
),
ends AS (
    FROM answers
    UNION ALL
    SELECT crawl, url, 'broken', outcome
    FROM state_urls JOIN dead_origins USING (crawl, host_key) ANTI JOIN last_answers() USING (crawl, url)
    WHERE starts_with(url, origin)
)
FROM ends ANTI JOIN redirect_paths() USING (crawl, url)
UNION ALL
SELECT
    paths.crawl, paths.url,
    CASE WHEN loops THEN 'broken' ELSE coalesce(health, 'unchecked') END,
    CASE WHEN loops THEN 'redirect_loop' WHEN health IS NULL THEN 'redirects to a URL that was not asked for' ELSE cause END
FROM redirect_paths() paths LEFT JOIN ends ON ends.crawl = paths.crawl AND ends.url = destination;

-- The links that a reader can follow from one live page to another, through redirects, once for each pair of nodes.
CREATE OR REPLACE MACRO page_links() AS TABLE
WITH nodes AS MATERIALIZED (SELECT node FROM page_facts()),
aliases AS MATERIALIZED (SELECT hash(crawl, url) AS linked, hash(crawl, destination) AS node FROM redirect_paths()),
landings AS (
    SELECT node AS linked, node FROM nodes ANTI JOIN aliases ON linked = nodes.node
    UNION ALL FROM aliases SEMI JOIN nodes USING (node)
)
SELECT DISTINCT source, landings.node AS target
FROM link_ends() ends JOIN landings ON linked = ends.target SEMI JOIN nodes ON nodes.node = source
WHERE source <> landings.node AND kind NOT IN ('canonical', 'alternate', 'feed', 'sitemap');

-- The live pages by their `degree` in a relation that has one for each `node`, in classes that double in width.
CREATE OR REPLACE MACRO degree_classes(relation) AS TABLE
WITH classes AS (
    SELECT coalesce(1::BIGINT << floor(log2(degree))::INT, 0) AS least, count(*) AS pages
    FROM page_facts() LEFT JOIN query_table(relation) USING (node)
    GROUP BY ALL
)
SELECT CASE WHEN least < 2 THEN least::VARCHAR ELSE format('{:,} to {:,}', least, 2 * least - 1) END AS label, pages
FROM classes
ORDER BY least;
