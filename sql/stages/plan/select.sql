-- Takes `waiting`, planned_hosts, planned_sites and the state.
-- Gives shard_queues, the best $each new URLs of each planned host and as many that it has been asked for before;
-- `shard_hosts`, the records of every host of the planned sites; and `shard_known`, the keys of those hosts' URLs.
CREATE OR REPLACE TABLE best AS
SELECT host_key, shard, unnest(min_by(url_key, (-coalesce(worth, priority, 1), -score(waiting), depth, found), $each)) AS url_key
FROM waiting JOIN planned_hosts USING (host_key)
LEFT JOIN (SELECT url AS seed, priority FROM state_seeds WHERE priority <> 1) USING (seed)
WHERE not_before <= $now AND (asked OR has_budget OR kind = 'link')
GROUP BY host_key, shard, asked;

SET disabled_optimizers = 'join_order,build_side_probe_side';  -- see attach_lookups
CREATE OR REPLACE TABLE chosen AS
SELECT host_key, url_key, url, seed, kind, depth, hops, found, tries, inlinks, cash, promise, detours, NOT asked AS fresh
FROM urls_by_key(best);

CREATE OR REPLACE TABLE shard_queues AS
WITH validators AS MATERIALIZED (
    SELECT host_key, url_key, etag, last_modified, body_hash, links_hash, rendering, if(live, word_count, 0) AS word_count
    FROM history_by_key(best)
)
SELECT shard, chosen.*, coalesce(worth, 0) AS worth, etag, last_modified, body_hash, links_hash, rendering, word_count
FROM chosen JOIN best USING (host_key, url_key)
LEFT JOIN validators USING (host_key, url_key)
LEFT JOIN state_revisits USING (host_key, url_key);
RESET disabled_optimizers;

CREATE OR REPLACE TABLE shard_hosts AS FROM state_hosts JOIN planned_sites USING (site);

CREATE OR REPLACE TABLE shard_known AS
SELECT shard, url_key FROM urls_by_host(shard_hosts) JOIN shard_hosts USING (host_key)
WHERE held IS NULL OR state <> 'queued';
