-- Takes found_urls, slice_visits and `known`. Gives the first `shortened`: the fetched URLs that have turned out to be
-- nearer to their seed than they were thought to be when their links were counted.
CREATE TABLE shortened AS
SELECT host_key, url_key, found_urls.url, found_urls.depth
FROM found_urls LEFT JOIN slice_visits USING (host_key, url_key) LEFT JOIN known USING (host_key, url_key)
WHERE found_urls.state = 'fetched' AND found_urls.depth < greatest(slice_visits.depth, known.depth);
