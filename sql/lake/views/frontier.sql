-- Takes the state's views and, if there is one, taken_hosts of lake/waits.py. Gives the views `urls`, `assets`
-- and `hosts`.
CREATE TABLE IF NOT EXISTS taken_hosts (crawl VARCHAR, host_key UBIGINT, site_key UBIGINT, rests_until DOUBLE);

CREATE OR REPLACE VIEW keyed_urls AS
SELECT
    host_key, url_key, crawl, url, host_of(url) AS host, kind,
    CASE
        WHEN state <> 'queued' THEN state
        WHEN held IS NOT NULL THEN 'skipped'
        WHEN capped_by IS NOT NULL THEN 'capped'
        ELSE 'queued'
    END AS state,
    CASE WHEN limited_urls.state = 'queued' THEN coalesce(held, capped_by, reason) ELSE reason END AS reason,
    held, seed, depth, tries,
    to_timestamp(visited_at) AS visited_at,
    to_timestamp(nullif(not_before, 0)) AS not_before
FROM limited_urls;

CREATE OR REPLACE VIEW urls AS SELECT * EXCLUDE (host_key, url_key, held) FROM keyed_urls;

CREATE OR REPLACE VIEW assets AS
SELECT
    crawl, url, host_of(url) AS host,
    CASE
        WHEN state = 'fetched' THEN CASE
            WHEN reason = 'redirect' THEN 'redirected' WHEN reason IN ('ok', 'not_modified') THEN 'stored' ELSE 'skipped'
        END
        WHEN state <> 'queued' THEN state
        WHEN held IS NOT NULL THEN 'skipped'
        WHEN capped_by IS NOT NULL THEN 'capped'
        ELSE 'queued'
    END AS state,
    CASE
        WHEN limited_assets.state = 'queued' THEN coalesce(held, capped_by, reason)
        WHEN reason NOT IN ('ok', 'not_modified', 'redirect') THEN reason
    END AS reason,
    page_url, tries,
    to_timestamp(visited_at) AS visited_at,
    to_timestamp(stored_at) AS stored_at,
    to_timestamp(nullif(not_before, 0)) AS not_before
FROM limited_assets;

CREATE OR REPLACE VIEW hosts AS
WITH alike AS (  -- first to a few rows a host, as each filtered count would cost a pass over the URLs
    SELECT
        crawl, host_key, state, kind = 'page' AS is_page, held IS NOT NULL AS is_skipped, capped_by,
        CASE WHEN state <> 'queued' OR tries > 0 THEN reason END AS ending, count(*) AS urls
    FROM limited_urls
    GROUP BY ALL
    UNION ALL
    SELECT crawl, host_key, state, false, held IS NOT NULL, capped_by, NULL, count(*)
    FROM limited_assets WHERE capped_by IS DISTINCT FROM 'fetch.assets'
    GROUP BY ALL
),
counts AS (
    SELECT
        crawl, host_key,
        sum(urls * (state = 'fetched' AND is_page)::INT)::BIGINT AS fetched,
        sum(urls * (state = 'failed' AND is_page)::INT)::BIGINT AS failed,
        sum(urls * (state = 'blocked' AND is_page)::INT)::BIGINT AS blocked,
        sum(urls * (state = 'queued' AND NOT is_skipped AND capped_by IS NULL)::INT)::BIGINT AS queued,
        sum(urls * (state = 'queued' AND NOT is_skipped AND capped_by IS NOT NULL)::INT)::BIGINT AS capped,
        sum(urls * (state = 'queued' AND is_skipped)::INT)::BIGINT AS skipped,
        min(capped_by) FILTER (state = 'queued' AND NOT is_skipped) AS capped_by,
        min(ending) FILTER (is_page AND state = 'blocked') AS blocked_by,
        arg_max(ending, (urls, ending)) FILTER (is_page AND ending IS NOT NULL AND (state = 'failed' OR state = 'queued' AND NOT is_skipped)) AS commonest_error,
        bool_or(is_page AND state = 'fetched' AND ending IS DISTINCT FROM 'redirect') AS answers
    FROM alike
    GROUP BY ALL
),
live AS (SELECT crawl, host_key, count(*) AS pages FROM state_history WHERE live GROUP BY ALL),
waits AS (
    SELECT crawl, host_key, first(other ORDER BY rests_until DESC NULLS LAST, other) AS other_crawl
    FROM (
        SELECT ours.crawl, host_key, taken.crawl AS other, rests_until
        FROM state_hosts ours JOIN taken_hosts taken USING (host_key)
        UNION ALL
        SELECT ours.crawl, ours.host_key, taken.crawl, NULL
        FROM state_hosts ours JOIN taken_hosts taken ON site_key = key_of(site)
    )
    WHERE other <> crawl
    GROUP BY ALL
),
described AS (
    SELECT
        *,
        failures > 0 OR len(list_filter(origins, lambda origin: origin.failures > 0)) > 0 AS failing,
        CASE
            WHEN (crawl, host) IN (SELECT (crawl, host) FROM paused_hosts) THEN 'paused'
            WHEN queued > 0 THEN 'waiting'
            WHEN capped > 0 THEN 'capped'
            WHEN blocked > 0 AND coalesce(pages, 0) = 0 THEN 'blocked'
            WHEN failed > 0 AND NOT answers THEN 'failed'
            ELSE 'exhausted'
        END AS status
    FROM state_hosts JOIN counts USING (crawl, host_key)
    LEFT JOIN live USING (crawl, host_key) LEFT JOIN waits USING (crawl, host_key)
)
SELECT
    crawl, host, site, status,
    CASE status
        WHEN 'waiting' THEN CASE
            WHEN failing THEN last_error
            WHEN other_crawl IS NOT NULL THEN 'it waits for the crawl ' || other_crawl
            WHEN NOT answers THEN commonest_error
        END
        WHEN 'capped' THEN capped_by WHEN 'blocked' THEN blocked_by WHEN 'failed' THEN commonest_error
    END AS reason,
    coalesce(pages, 0) AS pages, fetched, failed, blocked, queued, capped, skipped,
    delay, to_timestamp(nullif(next_allowed, 0)) AS next_allowed, failing, failures, last_error, sick,
    [record.pattern FOR record IN patterns IF record.is_trap] AS traps,
    list_transform(origins, lambda o: {origin: o.origin, rules: o.robots}) AS robots,
    commonest_error,
    failing OR sick IS NOT NULL OR status = 'blocked' OR commonest_error IS NOT NULL AND NOT answers AS in_trouble,
    CASE WHEN status = 'waiting' THEN other_crawl END AS waits_for
FROM described;
