-- Takes keyed_ranks. Gives the view `page_ranks`, and state_ranks for joins with the rest of the state.
CREATE OR REPLACE VIEW state_ranks AS SELECT crawl, host_key, url_key, pagerank FROM keyed_ranks;

CREATE OR REPLACE VIEW page_ranks AS SELECT crawl, url, host_of(url) AS host, pagerank FROM keyed_ranks;
