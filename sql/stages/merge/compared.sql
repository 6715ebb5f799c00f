-- Takes `observations`, `previous`, state_history, state_lastmods and new_lastmods.
-- Gives each observation that is evidence and not its URL's first, with the URL's record and what its listing had said by then.
WITH repeated AS MATERIALIZED (FROM observations WHERE observed_before IS NOT NULL AND changed IS NOT NULL),
dates AS MATERIALIZED (
    SELECT host_key, url_key, listing_key, modified_at FROM new_lastmods SEMI JOIN repeated USING (host_key, url_key)
    UNION ALL
    SELECT host_key, url_key, listing_key, modified_at
    FROM state_lastmods SEMI JOIN repeated USING (host_key, url_key) ANTI JOIN new_lastmods USING (host_key, url_key)
),
readings AS (
    SELECT url_key AS listing_key, began AS read_at FROM observations
    UNION ALL
    SELECT url_key, observed_at FROM state_history WHERE url_key IN (SELECT listing_key FROM dates)
),
listings AS (SELECT listing_key, max(read_at) AS listed_at FROM readings GROUP BY ALL)
SELECT
    url_key, began, changed, observed_at, evidence, coalesce(probes, 0) AS probes,
    coalesce(lastmod_hits, 0) AS lastmod_hits, coalesce(lastmod_errors, 0) AS lastmod_errors,
    CASE WHEN modified_at <= began THEN modified_at END AS modified_at, listed_at
FROM repeated JOIN previous USING (host_key, url_key) LEFT JOIN dates USING (host_key, url_key) LEFT JOIN listings USING (listing_key);
