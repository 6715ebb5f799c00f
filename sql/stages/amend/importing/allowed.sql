-- Takes `scoped`, `origins`, archived_rules, state_hosts and the function site_verdict. Gives `allowed`: the captures,
-- judged by the newest rules that are known of their sites, and at most one of a URL for each date.
CREATE TABLE rules AS
WITH stored AS (SELECT unnest(origins, max_depth := 2) FROM state_hosts),
every AS (
    FROM archived_rules
    UNION ALL BY NAME SELECT origin, 'robots' AS policy, read_at, robots AS rules FROM stored
    UNION ALL BY NAME SELECT origin, 'tdmrep' AS policy, read_at, tdmrep AS rules FROM stored
)
SELECT origin, arg_max(rules, read_at) FILTER (policy = 'robots') AS robots, arg_max(rules, read_at) FILTER (policy = 'tdmrep') AS tdmrep
FROM every SEMI JOIN origins USING (origin)
GROUP BY origin;

CREATE TABLE allowed AS
WITH policy_targets AS (
    SELECT redirect_to FROM scoped
    WHERE policy_kind(url) IS NOT NULL AND redirect_to IS NOT NULL AND origin_of(url) IN (SELECT origin FROM origins WHERE has_pages)
),
judged AS MATERIALIZED (
    SELECT
        scoped.*, origins.has_pages IS true OR url IN (FROM policy_targets) AS has_pages,
        site_verdict(url, robots, tdmrep) AS verdict
    FROM scoped LEFT JOIN origins ON origins.origin = origin_of(url) LEFT JOIN rules ON rules.origin = origins.origin
),
permitted AS (
    SELECT
        * EXCLUDE (has_pages, verdict) REPLACE (
            coalesce(reason, if(policy_kind(url) IS NULL, verdict.barred_by, if(has_pages, NULL, 'scope.stay_on'))) AS reason,
            coalesce(asset_reason, verdict.barred_by) AS asset_reason
        ),
        verdict.opt_outs,
        CASE WHEN row_number() OVER (
            PARTITION BY url_key, captured_at
            ORDER BY reason IS NULL DESC, asset_reason IS NULL DESC, outcome = 'ok' DESC, start DESC, body_hash, head_hash, file
        ) > 1 THEN 'another capture has the same URL and date' END AS repetition
    FROM judged
)
SELECT * EXCLUDE (repetition) REPLACE (coalesce(reason, repetition) AS reason, coalesce(asset_reason, repetition) AS asset_reason)
FROM permitted;

DROP TABLE scoped;
