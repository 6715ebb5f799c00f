-- Takes `seeds`, state_urls, affected_urls, and the scope's functions skip_reason, rule_against, kind_for and seed_for.
-- Gives new_urls: the seeds that are new, and the affected URLs of which the definition now says something else.
CREATE OR REPLACE TABLE new_urls AS
WITH unpurged AS (SELECT url_key, url, priority, place FROM seeds WHERE NOT is_purged(url)),
placed AS (
    SELECT
        urls.*,
        seeds.url IS NOT NULL AS is_seed,
        CASE WHEN is_seed THEN urls.url ELSE seed_for(urls.url, urls.seed) END AS new_seed,
        CASE WHEN asked AND kind <> 'link' THEN kind ELSE kind_for(urls.url, kind, new_seed) END AS new_kind,
        CASE WHEN is_seed THEN 0 ELSE depth END AS new_depth,
        CASE WHEN is_seed THEN 0 ELSE hops END AS new_hops,
        CASE WHEN is_seed THEN greatest(cash, priority) ELSE cash END AS new_cash
    FROM affected_urls urls LEFT JOIN unpurged seeds USING (url_key)
    WHERE is_seed OR held IS DISTINCT FROM 'nofollow'
),
judged AS (SELECT *, skip_reason(url, new_kind, new_depth, new_hops, new_seed) AS new_skip_reason FROM placed)
-- The state's column `held` is a URL's skip reason.
-- A blocked URL is looked at again, which costs no request, if its verdict has changed or, with $unblocks, a setting that
-- can block it.
SELECT
    * EXCLUDE (version) REPLACE (
        new_seed AS seed, new_depth AS depth, new_hops AS hops, new_skip_reason AS held, new_cash AS cash,
        CASE WHEN is_seed THEN 1 ELSE promise END AS promise, CASE WHEN is_seed THEN 0 ELSE detours END AS detours,
        new_kind AS kind, asked AND new_kind = kind AS asked,
        CASE WHEN state = 'blocked' OR new_kind <> kind THEN 'queued' ELSE state END AS state,
        CASE WHEN state <> 'blocked' AND new_kind = kind THEN reason END AS reason
    )
FROM judged
WHERE (new_seed, new_depth, new_kind) <> (seed, depth, kind) OR new_skip_reason IS DISTINCT FROM held
    OR $unblocks AND state = 'blocked'
UNION ALL BY NAME
SELECT
    key_of(host_of(url)) AS host_key, url_key, url, 'page' AS kind, url AS seed, 0 AS depth, 0 AS hops, place AS found,
    'queued' AS state, rule_against(url) AS held, 0 AS tries, false AS asked, 0 AS not_before, 0 AS inlinks,
    priority AS cash, 1 AS promise, 0 AS detours
FROM unpurged ANTI JOIN (SELECT url_key FROM state_urls SEMI JOIN seeds USING (url_key)) USING (url_key);
