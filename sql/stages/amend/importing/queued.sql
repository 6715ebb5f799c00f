-- Takes `planned`, one batch of the plan, state_urls and state_history. Gives those captures, each with its `QueuedUrl`.
-- is_overtaken says that another run has visited the URL since the plan was made, and at a later date.
WITH urls AS (FROM state_urls SEMI JOIN planned USING (url_key)),
history AS (FROM state_history SEMI JOIN planned USING (url_key))
SELECT
    planned.*,
    coalesce(urls.visited_at IS DISTINCT FROM planned.visited_at AND urls.visited_at >= captured_at, false) AS is_overtaken,
    {
        url: planned.url, seed: planned.seed, kind: planned.kind, depth: planned.depth, found: found_at(captured_at, 0),
        inlinks: coalesce(inlinks, 0), cash: coalesce(cash, 0), promise: coalesce(promise, 0), detours: coalesce(detours, 0),
        fresh: asked IS NOT true, body_hash: history.body_hash, links_hash: links_hash
    } AS queued
FROM planned LEFT JOIN urls USING (url_key) LEFT JOIN history USING (url_key)
ORDER BY captured_at, url_key;
