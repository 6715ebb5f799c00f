-- Takes new_urls, slice_visits and `known`. Gives `shortened`: the fetched URLs that have turned out to be nearer to
-- their seed than they were thought to be when their links were counted.
CREATE TABLE shortened AS
SELECT host_key, url_key, new_urls.url, new_urls.depth
FROM new_urls LEFT JOIN slice_visits USING (host_key, url_key) LEFT JOIN known USING (host_key, url_key)
WHERE new_urls.state = 'fetched' AND new_urls.depth < greatest(slice_visits.depth, known.depth);
