-- Takes `waiting`, planned_hosts and planned_sites.
-- Gives `leads`, the best $each new URLs of each planned host and as many that it has been asked for before;
-- `shard_hosts`, the records of every host of the planned sites; and the view `shard_known` of those hosts' URLs.
CREATE OR REPLACE TABLE leads AS
WITH best AS (
    SELECT host_key, shard, unnest(min_by(url_key, (-coalesce(worth, priority, 1), -score(waiting), depth, found), $each)) AS url_key
    FROM waiting JOIN planned_hosts USING (host_key)
    LEFT JOIN (SELECT url AS seed, priority FROM state_seeds WHERE priority <> 1) USING (seed)
    WHERE not_before <= $now AND (asked OR has_budget OR kind = 'link')
    GROUP BY host_key, shard, asked
),
chosen AS MATERIALIZED (FROM state_urls JOIN best USING (host_key, url_key))
SELECT chosen.*, NOT asked AS fresh, coalesce(worth, 0) AS worth, etag, last_modified, body_hash, links_hash
FROM chosen
LEFT JOIN (FROM state_history SEMI JOIN chosen USING (host_key, url_key)) USING (host_key, url_key)
LEFT JOIN state_revisits USING (host_key, url_key);

CREATE OR REPLACE TABLE shard_hosts AS FROM state_hosts JOIN planned_sites USING (site);

CREATE OR REPLACE VIEW shard_known AS
SELECT shard, url_key FROM state_urls JOIN shard_hosts USING (host_key) WHERE held IS NULL OR state <> 'queued';
