-- Takes waiting_assets, planned_hosts and shard_hosts. Gives shard_assets, the first $each that wait for each planned
-- host, and shard_known_assets, the keys of all the assets of the planned sites. An asset that was stored before
-- $expired_before goes without its validators, as its body may be gone.
CREATE OR REPLACE TABLE shard_assets AS
SELECT
    shard, url, 'asset' AS kind, seed, depth, hops, found, tries, NOT asked AS fresh, page_url AS source, etag, last_modified,
    if(stored_at < $expired_before, NULL, body_hash) AS body_hash
FROM waiting_assets JOIN planned_hosts USING (host_key)
WHERE not_before <= $now
QUALIFY row_number() OVER (PARTITION BY host_key ORDER BY found) <= $each;

CREATE OR REPLACE TABLE shard_known_assets AS
SELECT shard, url_key FROM state_assets JOIN shard_hosts USING (host_key) WHERE held IS NULL;
