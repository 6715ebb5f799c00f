-- Takes `allowed`, archived_links, `known`, `roots` and skip_reason. Gives `placed`: the captures, each with the depth and
-- the seed of the shortest way to it by the archive's own links. A page that no link leads to has the depth 1, unless
-- the depth is limited: then it counts as too deep.
CREATE TABLE edges AS
SELECT source, target, min(step) AS step
FROM (SELECT url_key AS source, unnest(targets) AS target, (NOT is_redirect)::INT AS step FROM archived_links)
SEMI JOIN (SELECT url_key AS target FROM allowed WHERE reason IS NULL) USING (target)
GROUP BY ALL ORDER BY source;

CREATE TABLE listings AS SELECT url_key, min(listing) AS listing FROM archived_links WHERE listing IS NOT NULL GROUP BY ALL;

-- Left to itself, DuckDB keeps a hash table of all the edges for the whole recursion, and that cannot spill.
SET disabled_optimizers = 'join_order,build_side_probe_side';
CREATE TABLE ways AS
WITH RECURSIVE starts AS (
    SELECT key_of(url) AS url_key, 0::BIGINT AS depth, seed FROM roots
    UNION ALL SELECT url_key, depth, allowed.seed FROM known JOIN allowed USING (url_key)
    UNION ALL SELECT url_key, 0, seed FROM listings JOIN allowed USING (url_key)
),
reach(url_key, depth, seed) USING KEY (url_key) AS (
    SELECT url_key, min(depth), arg_min(seed, (depth, seed)) FROM starts GROUP BY url_key
    UNION ALL
    SELECT target, min(reach.depth + step), arg_min(reach.seed, (reach.depth + step, reach.seed))
    FROM edges JOIN reach ON source = reach.url_key LEFT JOIN recurring.reach old ON old.url_key = target
    WHERE old.depth IS NULL OR reach.depth + step < old.depth
    GROUP BY target
)
FROM reach;
RESET disabled_optimizers;

CREATE TABLE placed AS
WITH found AS (
    SELECT
        allowed.* REPLACE (coalesce(listing, kind) AS kind, coalesce(ways.seed, allowed.seed) AS seed),
        ways.depth IS NULL AS is_unlinked, ways.depth AS way
    FROM allowed LEFT JOIN ways USING (url_key) LEFT JOIN listings USING (url_key)
),
deep AS (
    SELECT * EXCLUDE (way), CASE
        WHEN kind <> 'page' THEN coalesce(way, 0) WHEN is_root THEN 0 ELSE greatest(way, 1)
    END AS depth
    FROM found
)
SELECT * REPLACE (
    coalesce(reason, CASE
        WHEN policy_kind(url) IS NULL THEN skip_reason(url, kind, if(is_unlinked, 1 << 30, depth), 0, seed)
    END) AS reason
)
FROM deep;

DROP TABLE edges;
DROP TABLE ways;
DROP TABLE allowed;
