-- Takes state_urls and state_history. Gives the seed and the depth of the URL with the keys $host_key and $url_key and,
-- if it is a live page, the last body read. That may be a held-back one, which is what a mended selector has to read.
WITH url AS (FROM state_urls WHERE host_key = $host_key AND url_key = $url_key),
page AS (FROM state_history WHERE host_key = $host_key AND url_key = $url_key AND live)
SELECT url.seed, url.depth, coalesce(page.held_body, page.body) AS body, page.held_body IS NOT NULL AS is_held_back
FROM url LEFT JOIN page USING (url_key);
