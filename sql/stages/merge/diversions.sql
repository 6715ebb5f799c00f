-- Takes `comparisons` and state_history. Gives `redirecting`: the batch's live pages that redirect, with where to. Also
-- gives `diversions`: the places to which a host sends its pages because of its own trouble, and not because they moved.
-- That is a login that $min_pages pages lead to, or all of a smaller host's. Any other place that so many lead to counts
-- for $max_age seconds, if they are half of the host's pages, or no other page has been seen well since they began.
CREATE TABLE redirecting AS
SELECT
    host_key, url_key, redirecting_since AS redirected_at,
    regexp_matches(
        redirect_to,
        '(?i)\b(log[-_]?[io]n|sign[-_]?[io]n|sso|saml|oauth2?|authorize)(\b|_)|[?&](next|return[a-z_]*|redirect[a-z_]*|continue)='
    ) AS redirects_to_login,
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
WHERE CASE
    WHEN is_login THEN pages >= least($min_pages, live_pages)
    ELSE since > $now - $max_age AND (2 * pages >= live_pages OR coalesce(seen_well_at, 0) < since)
END;
