-- Takes redirect_places, `answered` and history_by_host. Gives `diversions`: the places to which a host
-- sends its pages because of its own trouble, and not because they moved.
-- $min_pages pages must lead there, or for a login, all of a smaller host's. It then counts if two of these hold: it is a
-- login; it began within $max_age seconds; it takes half of the host's pages, or no other has been seen well since.
CREATE OR REPLACE TABLE diversions AS
WITH hosts AS (
    SELECT
        host_key, count(*) AS live_pages,
        max(if(outcome IN ('ok', 'not_modified'), 'infinity'::DOUBLE, observed_at)) AS seen_well_at
    FROM (FROM history_by_host(redirect_places) WHERE live) history
    LEFT JOIN answered USING (host_key, url_key)
    WHERE key_of(split_part(history.url, '?', 1)) NOT IN (SELECT redirect_key FROM redirect_places)
    GROUP BY host_key
)
SELECT host_key, redirect_key, is_login
FROM redirect_places JOIN hosts USING (host_key)
WHERE pages >= if(is_login, least($min_pages, live_pages), $min_pages)
    AND is_login::INT + (since > $now - $max_age)::INT + (2 * pages >= live_pages OR coalesce(seen_well_at, 0) < since)::INT >= 2;
