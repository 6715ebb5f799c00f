-- Takes state_urls and state_history. Gives every URL that `revisit --all` asks for again: the live pages, the other
-- pages and listings that give links, the pages that robots.txt has barred, and the seeds.
SELECT host_key, url_key, 1 AS worth
FROM state_urls LEFT JOIN state_history USING (host_key, url_key)
WHERE held IS NULL AND kind <> 'link' AND visited_at IS NOT NULL
    AND (live OR body_hash IS NOT NULL OR reason = 'robots.txt' OR depth = 0 AND kind = 'page');
