-- Takes one crawl's `fetches`. Gives `requests`, those for $url other than as an asset.
CREATE TABLE requests AS
SELECT batch, fetched_at, outcome, status, error, bytes, elapsed_ms, redirect_to, links_changed, rendered, refused_requests
FROM fetches WHERE url = $url AND kind <> 'asset';
