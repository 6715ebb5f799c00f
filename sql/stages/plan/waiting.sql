-- Takes open_hosts, urls_by_host, with_caps, limited_assets, state_revisits, state_seeds and the macro `score`.
-- Gives the views `waiting` and waiting_assets of what wants fetching, and `waiting_hosts`, which sums them up at $now.
-- Only the $hosts hosts that have waited longest are looked at, and any that tie with them.
-- With $only_seeds, those seeds and their redirects are all that waits.
SET VARIABLE only_seeds = $only_seeds::VARCHAR[];

CREATE OR REPLACE TABLE next_hosts AS FROM open_hosts QUALIFY rank() OVER (ORDER BY next_allowed) <= $hosts;

CREATE OR REPLACE VIEW waiting WITH (DEFER_BINDING) AS
WITH their_urls AS NOT MATERIALIZED (FROM urls_by_host(next_hosts))
SELECT
    urls.* REPLACE (CASE WHEN visited_at < if_before THEN 0 ELSE not_before END AS not_before),
    CASE WHEN visited_at < if_before THEN worth END AS worth
FROM with_caps(their_urls) urls LEFT JOIN state_revisits USING (host_key, url_key)
WHERE (state = 'queued' OR visited_at < if_before) AND held IS NULL AND capped_by IS NULL
    AND (getvariable('only_seeds') IS NULL OR NOT asked AND depth = 0 AND kind = 'page' AND list_contains(getvariable('only_seeds'), seed));

CREATE OR REPLACE VIEW waiting_assets WITH (DEFER_BINDING) AS
FROM limited_assets WHERE state = 'queued' AND held IS NULL AND capped_by IS NULL AND getvariable('only_seeds') IS NULL;

CREATE OR REPLACE TABLE waiting_hosts AS
WITH by_seed AS (
    SELECT
        host_key, seed,
        count(*) FILTER (not_before <= $now) AS urls,
        count(*) FILTER (not_before <= $now AND NOT asked AND kind <> 'link') AS fresh,
        min(not_before) AS not_before,
        max(score(waiting)) AS best
    FROM waiting
    GROUP BY ALL
    UNION ALL
    SELECT host_key, seed, count(*) FILTER (not_before <= $now), 0, min(not_before), NULL FROM waiting_assets GROUP BY ALL
),
by_host AS (
    SELECT
        host_key, sum(urls)::BIGINT AS urls, sum(fresh)::BIGINT AS fresh, min(not_before) AS not_before,
        coalesce(max(best), '-infinity'::DOUBLE) AS best, coalesce(max(priority), 1) AS priority
    FROM by_seed LEFT JOIN state_seeds ON state_seeds.url = by_seed.seed
    GROUP BY ALL
)
FROM by_host JOIN next_hosts USING (host_key);
