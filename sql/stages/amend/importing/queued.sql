-- Takes `planned`, one batch of the plan, state_urls, state_history and state_assets. Gives those captures, each with its
-- `QueuedUrl`. is_overtaken says that another run has visited the URL since the plan was made, and at a later date.
WITH stored AS (
    SELECT url_key, false AS is_asset, visited_at, asked, inlinks, cash, promise, detours, body_hash, links_hash
    FROM (FROM state_urls SEMI JOIN planned USING (url_key)) LEFT JOIN (FROM state_history SEMI JOIN planned USING (url_key)) USING (url_key)
    UNION ALL BY NAME
    SELECT url_key, true AS is_asset, visited_at, asked, body_hash FROM state_assets SEMI JOIN planned USING (url_key)
)
SELECT
    planned.*,
    coalesce(stored.visited_at IS DISTINCT FROM planned.visited_at AND stored.visited_at >= captured_at, false) AS is_overtaken,
    {
        url: url, seed: seed, kind: kind, depth: depth, hops: hops, found: found_at(captured_at, 0), source: page_url,
        inlinks: inlinks, cash: cash, promise: promise, detours: detours,
        fresh: asked IS NOT true, body_hash: stored.body_hash, links_hash: links_hash
    } AS queued
FROM planned LEFT JOIN stored ON stored.url_key = planned.url_key AND is_asset = (kind = 'asset')
ORDER BY captured_at, planned.url_key;
