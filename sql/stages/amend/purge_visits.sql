-- Takes state_history, state_urls and is_purged. Gives a visit at $now that removes each of $limit purged, live pages.
WITH doomed AS (SELECT host_key, url_key FROM state_history WHERE live AND is_purged(url) LIMIT $limit)
SELECT {url: url, seed: seed, depth: depth, fresh: false} AS lead, $now::DOUBLE AS began, 'purged' AS left_out
FROM state_urls SEMI JOIN doomed USING (host_key, url_key);
