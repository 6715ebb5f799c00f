-- Takes `budgeted`, archived_links, archived_sheets, state_assets and page_limits. Gives `judged`: the captures, of which
-- those that a page needs are now of the kind `asset`. That is a page that goes in, or one that the lake has, and it may
-- need them through style sheets and redirects. A capture that is a page in its own right is there as both.
CREATE TABLE needed AS
WITH RECURSIVE captured AS MATERIALIZED (SELECT DISTINCT url_key FROM budgeted WHERE $keeps_assets),
pages AS (SELECT DISTINCT url_key, url, seed, depth FROM budgeted WHERE kind = 'page' AND coalesce(reason = $known, true)),
named AS (
    SELECT url_key, page_url, seed, depth, hops FROM state_assets
    UNION ALL
    SELECT unnest(assets), url, seed, depth, 0 FROM archived_links JOIN pages USING (url_key)
),
needs AS MATERIALIZED (
    SELECT url_key AS source, unnest(assets) AS target FROM archived_sheets
    UNION
    SELECT url_key, key_of(redirect_to) FROM budgeted WHERE $keeps_assets AND asset_reason IS NULL AND redirect_to IS NOT NULL
),
reach(url_key, way) USING KEY (url_key) AS (
    SELECT url_key, min({hops: hops::BIGINT, depth: depth::BIGINT, page_url: page_url, seed: seed})
    FROM named SEMI JOIN captured USING (url_key) GROUP BY url_key
    UNION ALL
    SELECT target, min(struct_update(reach.way, hops := reach.way.hops + 1))
    FROM reach JOIN needs ON source = reach.url_key ANTI JOIN recurring.reach old ON old.url_key = target
    GROUP BY target
)
SELECT url_key, unnest(way) FROM reach;

CREATE TABLE asset_captures AS
WITH assets AS (
    SELECT
        budgeted.* REPLACE (
            'asset' AS kind, needed.seed AS seed, needed.depth AS depth, stored.visited_at AS visited_at,
            coalesce(asset_reason, skip_reason(budgeted.url, 'asset', needed.depth, needed.hops, needed.seed)) AS reason
        ),
        needed.page_url, needed.hops, stored.asked IS NOT true AS is_new
    FROM budgeted JOIN needed USING (url_key) LEFT JOIN state_assets stored USING (url_key)
)
SELECT assets.* EXCLUDE (is_new) REPLACE (
    coalesce(reason, CASE
        WHEN is_new AND asked + dense_rank() OVER (PARTITION BY is_new AND reason IS NULL ORDER BY hops, depth, url_key) > max_assets
            THEN 'fetch.max_assets'
    END) AS reason
)
FROM assets, (SELECT count(*) AS asked FROM state_assets WHERE asked), page_limits;

CREATE VIEW judged AS
FROM asset_captures
UNION ALL BY NAME
FROM budgeted
WHERE url_key NOT IN (SELECT url_key FROM needed)
    OR outcome = 'ok' AND content_type IN ('text/html', 'application/xhtml+xml') OR reason IS NULL AND NOT is_unlinked;
