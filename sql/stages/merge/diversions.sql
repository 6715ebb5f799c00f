-- Takes `comparisons` and state_history. Gives `redirecting`: the batch's live pages that redirect, with where to. Also
-- gives `diversions`: the places to which a host sends its pages because of its own trouble, and not because they moved.
-- $min_pages pages must lead there, or for a login, all of a smaller host's. It then counts if two of these hold: it is a
-- login; it began within $max_age seconds; it takes half of the host's pages, or no other has been seen well since.
CREATE TABLE redirecting AS
SELECT
    host_key, url_key, redirecting_since AS redirected_at,
    looks_like_login(redirect_to) AS redirects_to_login,
    -- A query that holds the way back differs for each page, although the place is the same.
    key_of(if(
        redirects_to_login OR regexp_matches(redirect_to, '\?.*(/|%2F)'), split_part(redirect_to, '?', 1), redirect_to
    )) AS redirect_key
FROM comparisons WHERE redirects_in_a_row IS NOT NULL;

CREATE TABLE diversions AS
WITH answered AS (FROM comparisons WHERE outcome IS NOT NULL AND state <> 'queued'),
earlier AS (
    SELECT host_key, url_key, redirected_at, redirects_to_login, redirect_key
    FROM state_history SEMI JOIN answered USING (host_key) ANTI JOIN answered USING (url_key)
    WHERE live AND redirects > 0
),
places AS MATERIALIZED (
    SELECT host_key, redirect_key, bool_or(redirects_to_login) AS is_login, count(*) AS pages, min(redirected_at) AS since
    FROM (FROM redirecting UNION ALL BY NAME FROM earlier)
    GROUP BY ALL HAVING $min_pages::INT IS NOT NULL AND (pages >= $min_pages OR is_login)
),
hosts AS (
    SELECT
        host_key, count(*) AS live_pages,
        max(if(outcome IN ('ok', 'not_modified'), 'infinity'::DOUBLE, observed_at)) AS seen_well_at
    FROM (FROM state_history SEMI JOIN places USING (host_key) WHERE live) history
    LEFT JOIN answered USING (host_key, url_key)
    WHERE key_of(split_part(history.url, '?', 1)) NOT IN (SELECT redirect_key FROM places)
    GROUP BY host_key
)
SELECT host_key, redirect_key, is_login
FROM places JOIN hosts USING (host_key)
WHERE pages >= if(is_login, least($min_pages, live_pages), $min_pages)
    AND is_login::INT + (since > $now - $max_age)::INT + (2 * pages >= live_pages OR coalesce(seen_well_at, 0) < since)::INT >= 2;
