-- Takes limited_urls, state_seeds and state_hosts, and the macro `score`.
-- Gives the view `waiting` of the URLs that want fetching, and `waiting_hosts`, which sums them up at $now.
CREATE OR REPLACE VIEW waiting AS
FROM limited_urls WHERE state = 'queued' AND held IS NULL AND capped_by IS NULL;

CREATE OR REPLACE TABLE waiting_hosts AS
WITH by_seed AS (
    SELECT
        host_key, seed,
        count(*) FILTER (not_before <= $now) AS urls,
        count(*) FILTER (not_before <= $now AND NOT asked) AS fresh,
        min(not_before) AS not_before,
        max(score(waiting)) AS best
    FROM waiting
    GROUP BY ALL
),
by_host AS (
    SELECT
        host_key, sum(urls)::BIGINT AS urls, sum(fresh)::BIGINT AS fresh, min(not_before) AS not_before,
        max(best) AS best, coalesce(max(priority), 1) AS priority
    FROM by_seed LEFT JOIN state_seeds ON state_seeds.url = by_seed.seed
    GROUP BY ALL
)
SELECT by_host.*, host, site, partners, next_allowed, delay, failures > 0 AS troubled
FROM by_host JOIN state_hosts USING (host_key);
