-- Takes one crawl's state. Gives those of $urls that it knows, all of the host $host_key, each with its `standing`:
-- 3 if it is stored, 2 if it has been asked for, or else 1.
SELECT url, max(standing) AS standing
FROM (
    SELECT host_key, url, if(live, 3, 2) AS standing FROM state_history
    UNION ALL
    SELECT host_key, url, if(asked, 2, 1) FROM state_urls
    UNION ALL
    SELECT host_key, url, CASE WHEN stored_at IS NOT NULL THEN 3 WHEN asked THEN 2 ELSE 1 END FROM state_assets
)
WHERE host_key = $host_key AND list_contains($urls, url)
GROUP BY url;
