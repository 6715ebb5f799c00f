-- Takes one crawl's `fetches`. Gives `requests`, those for $url.
CREATE TABLE requests AS
SELECT batch, fetched_at, outcome, status, error, bytes, elapsed_ms, redirect_to, links_changed FROM fetches WHERE url = $url;
