-- Takes the state's views. Gives `revisitable`: every URL that a policy may ask for again at $now, with the fields of
-- `revisit.pages.Pages`. A seed's intervals prevail over the crawl's, $min_interval and $max_interval.
CREATE TABLE revisitable AS
WITH honesty AS (
    SELECT host_key, sum(lastmod_hits) AS host_hits, sum(lastmod_errors) AS host_errors
    FROM state_history WHERE lastmod_hits + lastmod_errors > 0 GROUP BY ALL
),
listings AS (
    SELECT url_key AS listing_key, observed_at AS listed_at
    FROM state_history WHERE url_key IN (SELECT listing_key FROM state_lastmods)
),
seeds AS (
    SELECT url AS seed, priority, min_interval AS seed_least, max_interval AS seed_greatest FROM state_seeds
),
urls AS (
    SELECT
        host_key, url_key, kind, seed, depth, state, reason, visited_at, is_relinked,
        visited_at - coalesce(missing_since, visited_at) AS missing_for
    FROM state_urls
    WHERE held IS NULL AND visited_at IS NOT NULL AND state <> 'queued' AND kind <> 'link'
)
SELECT
    host_key, url_key, visited_at, evidence,
    kind <> 'page' AS is_listing,
    is_listing OR depth = 0 OR coalesce(led_at > $now - epoch(INTERVAL 30 DAYS), false) AS is_hub,
    coalesce(visited_at < if_before, false) AS is_waiting,
    coalesce(priority, 1) * sqrt((1 + coalesce(pagerank, 1)) / 2) AS importance,
    gave_no_page(state, reason) AND live IS NOT true AND kind = 'page' AND depth > 0 AS is_missing,
    greatest(coalesce(seed_least, least($min_interval, seed_greatest)), if(is_missing, epoch(INTERVAL 1 DAY), 0)) AS min_interval,
    -- A missing page's waits grow past the longest interval, as most never come back.
    if(is_missing, epoch(INTERVAL 365 DAYS) + min_interval, coalesce(seed_greatest, greatest($max_interval, seed_least))) AS max_interval,
    CASE
        WHEN is_missing THEN greatest(min_interval, CASE
            WHEN is_relinked THEN least(missing_for / 4, epoch(INTERVAL 7 DAYS))
            -- A URL that has never been a page, and says so clearly, is the least likely to become one.
            WHEN live IS NULL AND (state = 'fetched' OR reason IN ('client_error (404)', 'client_error (410)'))
                THEN greatest(3 * missing_for, epoch(INTERVAL 7 DAYS))
            ELSE 3 * missing_for
        END)
        WHEN live AND (missing OR redirects IN (1, 2)) THEN epoch(INTERVAL 12 HOURS)
        WHEN reason = 'robots.txt' THEN greatest(min_interval, epoch(INTERVAL 7 DAYS))
        WHEN body_hash IS NULL AND live IS NOT true
            THEN greatest(min_interval, epoch(CASE WHEN is_listing THEN INTERVAL 30 DAYS ELSE INTERVAL 1 DAY END))
        -- While it fails, each wait is as long as all those before.
        WHEN observed_at < visited_at THEN greatest(min_interval, 1, least(visited_at - observed_at, epoch(INTERVAL 7 DAYS)))
    END AS recheck_after,
    coalesce(probes, 0) AS probes, coalesce(host_hits, 0) AS host_hits, coalesce(host_errors, 0) AS host_errors,
    coalesce(listing_key, 0) AS listing_key, listed_at, modified_at, dated_at, moves, quiet
FROM urls
LEFT JOIN state_history USING (host_key, url_key)
LEFT JOIN state_lastmods USING (host_key, url_key)
LEFT JOIN state_revisits USING (host_key, url_key)
LEFT JOIN state_ranks USING (host_key, url_key)
LEFT JOIN seeds USING (seed)
LEFT JOIN honesty USING (host_key)
LEFT JOIN listings USING (listing_key)
WHERE live OR body_hash IS NOT NULL OR reason = 'robots.txt' OR depth = 0 OR kind <> 'page' OR is_missing;
