-- Takes `shortened`, `edges`, earlier_links, found_urls, urls_by_key and shorter_paths. It is one round of a loop.
-- Gives the next shorter_paths, with the rows of the links' targets at their lower depth, and the next `shortened`:
-- those of the targets that have links of their own.
SET disabled_optimizers = 'join_order,build_side_probe_side';  -- see attach_lookups
CREATE OR REPLACE TABLE nearer AS
WITH onward AS (
    SELECT target, link_kind, shortened.depth
    FROM edges JOIN shortened ON source = url
    WHERE NOT nofollow
    UNION ALL
    SELECT target, kind, depth FROM earlier_links JOIN shortened ON source = url WHERE NOT nofollow
),
reached AS MATERIALIZED (
    SELECT key_of(host_of(target)) AS host_key, key_of(target) AS url_key, min(onward.depth + coalesce(steps.depth, 1)) AS depth
    FROM onward LEFT JOIN steps USING (link_kind)
    GROUP BY target
),
unchanged AS (FROM reached ANTI JOIN found_urls USING (url_key)),
urls AS (FROM found_urls UNION ALL BY NAME SELECT * EXCLUDE (crawl, version) FROM urls_by_key(unchanged))
SELECT urls.* REPLACE (
    reached.depth AS depth,
    CASE
        WHEN urls.held = 'scope.max_depth' THEN skip_reason(urls.url, urls.kind, reached.depth, urls.hops, urls.seed)
        ELSE urls.held
    END AS held
)
FROM urls JOIN reached USING (host_key, url_key) LEFT JOIN shorter_paths so_far USING (host_key, url_key)
WHERE reached.depth < least(urls.depth, so_far.depth);
RESET disabled_optimizers;

CREATE OR REPLACE TABLE shorter_paths AS FROM nearer UNION ALL BY NAME FROM shorter_paths ANTI JOIN nearer USING (url_key);

CREATE OR REPLACE TABLE shortened AS SELECT host_key, url_key, url, depth FROM nearer WHERE state = 'fetched';
