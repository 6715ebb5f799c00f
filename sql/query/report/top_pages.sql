-- Gives the 20 live pages with the highest PageRank, as of the last `crawlhouse maintain`, and how many link to each.
WITH best AS MATERIALIZED (
    SELECT node, url, title, pagerank FROM page_ranks JOIN page_facts() USING (crawl, url) ORDER BY pagerank DESC, url LIMIT 20
),
degrees AS (SELECT node, count(*) AS inlinks FROM page_links() JOIN best ON target = node GROUP BY node)
SELECT url, title, pagerank, coalesce(inlinks, 0) AS inlinks FROM best LEFT JOIN degrees USING (node) ORDER BY pagerank DESC, url;
