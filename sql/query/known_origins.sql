-- Takes one crawl's state. Gives the origins of the URLs that it has of the host $host_key, the most used first.
SELECT regexp_extract(url, '^[^/]+//[^/]+') AS origin
FROM (
    SELECT host_key, url, reason, held FROM state_urls
    UNION ALL
    SELECT host_key, url, reason, held FROM state_assets
)
WHERE host_key = $host_key
GROUP BY origin
ORDER BY count(*) FILTER (reason IN ('ok', 'not_modified')) DESC, count(*) FILTER (held IS NULL) DESC, origin DESC;
