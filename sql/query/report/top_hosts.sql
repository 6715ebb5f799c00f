-- Gives the hosts with live pages by their PageRank, as of the last `crawlhouse maintain`.
WITH sizes AS (SELECT crawl, host, count(*) AS pages FROM page_facts() GROUP BY ALL)
SELECT host, pagerank, pages FROM host_ranks JOIN sizes USING (crawl, host) ORDER BY pagerank DESC, host;
