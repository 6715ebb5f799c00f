-- Takes state_urls. Gives every URL that `revisit --all` asks for again: those that have been requested, whatever came
-- of it, the pages that robots.txt has barred, and the seeds.
SELECT host_key, url_key, 1 AS worth
FROM state_urls
WHERE held IS NULL AND kind <> 'link' AND visited_at IS NOT NULL
    AND (asked OR reason = 'robots.txt' OR depth = 0 AND kind = 'page');
