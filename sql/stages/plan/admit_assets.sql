-- Takes the state, affected_assets, and the scope's functions skip_reason and seed_for. Gives new_assets: those of which the
-- definition now says something else. Gives due_pages: the live pages whose last body was read without
-- fetch.assets. Their stored bodies would not do, as they may name files that the site has since replaced.
CREATE TABLE new_assets AS
WITH placed AS (SELECT *, seed_for(coalesce(page_url, url), seed) AS new_seed FROM affected_assets),
judged AS (SELECT *, skip_reason(url, 'asset', depth, hops, new_seed) AS new_skip_reason FROM placed)
SELECT * EXCLUDE (version) REPLACE (
    new_seed AS seed, new_skip_reason AS held,
    if(state = 'blocked', 'queued', state) AS state, if(state = 'blocked', NULL, reason) AS reason
)
FROM judged
WHERE new_seed <> seed OR new_skip_reason IS DISTINCT FROM held OR $unblocks AND state = 'blocked';

CREATE OR REPLACE TABLE due_pages AS
SELECT url_key FROM state_history LEFT JOIN state_page_assets USING (host_key, url_key)
WHERE live AND coalesce(body.format, 'html') = 'html' AND (digest IS NULL OR digest <> right(body_hash, 16));
