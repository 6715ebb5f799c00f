-- Takes state_urls and state_ranks. Gives new_urls: the waiting URLs, with their PageRank as their cash.
-- One that is not in the graph, such as a new seed, keeps the cash that it has.
CREATE OR REPLACE TABLE new_urls AS
SELECT urls.* EXCLUDE (crawl, version) REPLACE (pagerank AS cash)
FROM state_urls urls JOIN state_ranks USING (host_key, url_key)
WHERE state = 'queued' AND held IS NULL;
