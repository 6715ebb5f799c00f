-- Takes staged_visits, `verdicts`, state_assets, state_page_assets and the scope's function skip_reason.
-- Gives new_page_assets, and new_assets: the assets that were visited, those seen for the first time, and those to
-- renew. A visit to a live page renews its assets that were last visited before $due_before or, if the page has a new
-- version, before $due_before_change. They take its seed, as the one that reached them first may have left the table.
CREATE TABLE asset_visits AS
SELECT
    key_of(host_of(queued.url)) AS host_key, key_of(queued.url) AS url_key,
    queued.url, queued.source AS page_url, queued.seed, queued.depth, queued.hops, queued.found,
    began, state, reason, tries, not_before, outcome, left_out, etag, last_modified, body_hash, warc_filename, assets,
    bool_or(outcome IS NOT NULL) OVER (PARTITION BY queued.url) AS asked
FROM staged_visits
WHERE queued.kind = 'asset' AND NOT is_browser_only
QUALIFY row_number() OVER (PARTITION BY queued.url ORDER BY began DESC) = 1;

CREATE TABLE page_visits AS
WITH listed AS (SELECT queued.url, began, assets FROM staged_visits WHERE queued.kind = 'page' AND assets IS NOT NULL)
SELECT
    host_key, url_key, url, seed, depth, began, outcome, body_hash, if(accepted, listed.assets, NULL) AS assets,
    coalesce(change IN ('added', 'changed'), false) AS is_new_version
FROM verdicts LEFT JOIN listed USING (url, began)
WHERE kind = 'page' AND coalesce(change <> 'removed', was_live);

-- A version's body may name other assets than a later body that had the same text.
CREATE TABLE new_page_assets AS
WITH pages AS (
    SELECT
        host_key, url_key, now.url, is_new_version, old.version_assets AS earlier,
        if(now.assets IS NULL, old.digest, body_digest(body_hash)) AS digest,
        coalesce([key_of(asset) FOR asset IN now.assets], old.assets) AS assets
    FROM page_visits now LEFT JOIN state_page_assets old USING (host_key, url_key)
    WHERE now.assets IS NOT NULL OR is_new_version AND old.assets IS DISTINCT FROM old.version_assets
)
SELECT host_key, url_key, url, digest, assets, if(is_new_version, assets, coalesce(earlier, assets)) AS version_assets FROM pages;

CREATE TABLE asset_sightings AS
WITH sources AS (
    SELECT url AS page_url, seed, depth, 0 AS hops, began, assets FROM page_visits
    UNION ALL
    SELECT page_url, seed, depth, hops + 1, began, assets FROM asset_visits
),
named AS (SELECT * EXCLUDE (assets), unnest(assets) AS url, unnest(range(len(assets))) AS place FROM sources),
earliest AS (
    SELECT url, unnest(arg_min({page_url: page_url, seed: seed, depth: depth, hops: hops, found: found_at(began, place)}, (hops, began, place)))
    FROM named GROUP BY url
)
SELECT key_of(host_of(url)) AS host_key, key_of(url) AS url_key, * FROM earliest WHERE NOT is_purged(url);

CREATE TABLE known_assets AS
SELECT * EXCLUDE (crawl, version)
FROM state_assets SEMI JOIN (SELECT url_key FROM asset_sightings UNION ALL SELECT url_key FROM asset_visits) USING (url_key);

-- An imported capture may be older than what is stored. A failed request leaves the stored body and its validators.
CREATE TABLE visited_assets AS
SELECT
    host_key, url_key, now.url, coalesce(now.page_url, old.page_url, seen.page_url) AS page_url,
    now.seed, now.depth, now.hops, now.found, now.state, now.reason, now.tries, now.not_before,
    now.asked OR coalesce(old.asked, false) AS asked, began AS visited_at,
    if(outcome = 'ok', now.etag, old.etag) AS etag,
    if(outcome = 'ok', now.last_modified, old.last_modified) AS last_modified,
    if(outcome = 'redirect' OR left_out IS NOT NULL, NULL, coalesce(now.body_hash, old.body_hash)) AS body_hash,
    if(warc_filename IS NULL, old.stored_at, began) AS stored_at,
    coalesce([key_of(asset) FOR asset IN now.assets], old.needs) AS needs
FROM asset_visits now LEFT JOIN known_assets old USING (host_key, url_key) LEFT JOIN asset_sightings seen USING (host_key, url_key)
WHERE began >= coalesce(greatest(old.stored_at, if(old.asked, old.visited_at, NULL)), 0);

CREATE TABLE found_assets AS
WITH unvisited AS MATERIALIZED (
    FROM asset_sightings
    ANTI JOIN visited_assets USING (url_key)
    ANTI JOIN (FROM known_assets WHERE held IS NULL OR asked) USING (url_key)
)
SELECT
    *, 'queued' AS state, skip_reason(url, 'asset', depth, hops, seed) AS held, 0 AS tries, 0 AS not_before, false AS asked
FROM unvisited;

CREATE TABLE renewed_assets AS
WITH RECURSIVE lists AS (
    SELECT if(is_new_version, $due_before_change, $due_before)::DOUBLE AS due_before, seed, coalesce(now.assets, old.assets) AS assets
    FROM page_visits LEFT JOIN new_page_assets now USING (url_key) LEFT JOIN state_page_assets old USING (url_key)
    WHERE outcome IN ('ok', 'not_modified')
),
needing AS MATERIALIZED (SELECT url_key, needs FROM state_assets WHERE len(needs) > 0),
reached AS (
    SELECT due_before, url_key, min(seed) AS seed FROM (SELECT due_before, seed, unnest(assets) AS url_key FROM lists) GROUP BY ALL
    UNION
    SELECT due_before, unnest(needs), seed FROM reached JOIN needing USING (url_key)
),
due AS MATERIALIZED (
    FROM state_assets JOIN (SELECT url_key, max(due_before) AS due_before, min(seed) AS new_seed FROM reached GROUP BY url_key) USING (url_key)
    ANTI JOIN visited_assets USING (url_key) ANTI JOIN found_assets USING (url_key)
    WHERE if(held IS NULL, state <> 'queued', held = 'seeds') AND coalesce(visited_at, 0) < due_before
)
SELECT * EXCLUDE (crawl, version, due_before, new_seed) REPLACE (
    'queued' AS state, 'it is due for renewal' AS reason, 0 AS tries, 0 AS not_before,
    new_seed AS seed, skip_reason(url, 'asset', depth, hops, new_seed) AS held
)
FROM due;

CREATE TABLE new_assets AS FROM visited_assets UNION ALL BY NAME FROM found_assets UNION ALL BY NAME FROM renewed_assets;
