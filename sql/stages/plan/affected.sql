-- Takes `seeds`, the state with the seeds that were last admitted, stored_roots, and the values of `changes_between` in
-- stages/plan/rule_changes.py. Gives the views affected_urls and affected_assets: those whose verdict may have changed.
-- Too many only cost time. One too few keeps a wrong verdict.
CREATE MACRO domains_of(host) AS [array_to_string(string_split(host, '.')[n:], '.') FOR n IN range(1, len(string_split(host, '.')) + 1)];
CREATE MACRO is_listing(kind) AS kind IN ('sitemap', 'feed');

-- A seed that is new has no `was`, and one that is gone no `now`.
CREATE TABLE changed_seeds AS
SELECT url AS seed, was, stay_on AS now
FROM (SELECT url, coalesce(stay_on, $old_stay_on) AS was FROM state_seeds WHERE enabled) FULL JOIN seeds USING (url)
WHERE was IS DISTINCT FROM stay_on;

CREATE TABLE changed_roots AS
WITH roots AS (
    SELECT seed AS url, was, now FROM changed_seeds
    UNION ALL
    SELECT url, was, now FROM stored_roots JOIN changed_seeds USING (seed)
    UNION ALL
    SELECT stored_roots.url, NULL, stay_on FROM stored_roots JOIN seeds ON seeds.url = seed WHERE version > $old_version
)
SELECT host_of(url) AS host, bool_or(was IS NOT NULL) AS may_narrow, bool_or(list_contains([was, now], 'site')) AS spans_site
FROM roots GROUP BY host;

CREATE TABLE changed_sites AS SELECT site_of(host) AS site, may_narrow, spans_site FROM changed_roots;

SET VARIABLE spans_sites = EXISTS (FROM changed_roots WHERE spans_site);

CREATE TABLE changed_hosts AS
WITH bare AS (SELECT regexp_replace(host, '^www\.', '') AS host, may_narrow FROM changed_roots),
known AS (
    SELECT host_key, unnest(domains_of(host_of(any_value(url)))) AS site
    FROM state_urls WHERE getvariable('spans_sites') GROUP BY host_key
)
SELECT key_of(unnest([host, 'www.' || host])) AS host_key, may_narrow FROM bare
UNION
SELECT host_key, may_narrow FROM known JOIN changed_sites USING (site) WHERE spans_site;

CREATE TABLE affected_keys AS
-- Around a root that has changed. One that only widens the scope leaves alone what is in it.
SELECT url_key FROM state_urls JOIN changed_hosts USING (host_key) WHERE may_narrow OR held IS NOT NULL OR kind = 'link'
UNION ALL
-- Sitemaps and feeds may lie anywhere on a root's site.
SELECT url_key
FROM (SELECT url_key, held, unnest(domains_of(host_of(url))) AS site FROM state_urls WHERE is_listing(kind))
JOIN changed_sites USING (site) WHERE may_narrow OR held IS NOT NULL
UNION ALL
-- Of a seed that has come or gone, or has begun or ceased to roam.
SELECT url_key FROM state_urls SEMI JOIN (FROM changed_seeds WHERE coalesce((was = 'any') <> (now = 'any'), true)) USING (seed)
UNION ALL
-- Newly a seed.
SELECT url_key FROM state_urls SEMI JOIN (SELECT key_of(seed) AS url_key FROM changed_seeds) USING (url_key)
UNION ALL
-- On the other side of their seed's depth limit than their verdict says.
SELECT urls.url_key FROM state_urls urls JOIN seeds ON seeds.url = urls.seed
WHERE $limits_depth AND (held IS NULL OR held = 'too many redirects')
    AND depth + (is_listing(kind) AND urls.url_key <> seeds.url_key)::INT > max_depth
UNION ALL
SELECT urls.url_key FROM state_urls urls JOIN seeds ON seeds.url = urls.seed
WHERE held = 'scope.max_depth' AND (max_depth IS NULL OR depth + is_listing(kind)::INT <= max_depth)
UNION ALL
-- By the other settings.
SELECT url_key FROM state_urls
WHERE regexp_matches(url, $stricter::VARCHAR)
    OR list_contains($loosened::VARCHAR[], held) AND regexp_matches(url, $looser::VARCHAR)
    OR list_contains($reasons::VARCHAR[], held) OR list_contains($kinds::VARCHAR[], kind)
    OR $unblocks AND state = 'blocked'
UNION ALL
-- A purge that is done has erased its URLs, and perhaps a redirect that kept others in scope, beyond their seed's own.
SELECT urls.url_key FROM state_urls urls JOIN seeds ON seeds.url = urls.seed
WHERE $has_purged AND stay_on <> 'any' AND (stay_on = 'prefix' OR host_key <> key_of(host_of(seeds.url)))
UNION ALL
SELECT url_key FROM state_urls WHERE $is_purging AND is_purged(url);

CREATE VIEW affected_urls AS FROM state_urls SEMI JOIN affected_keys USING (url_key);

-- An asset may lie on any host. One whose seed is gone passes to a seed that has its page in scope.
CREATE TABLE affected_asset_keys AS
SELECT url_key FROM state_assets
WHERE $all_assets OR seed IN (SELECT seed FROM changed_seeds WHERE was IS NULL OR now IS NULL)
    OR held = 'seeds' AND ($has_purged OR EXISTS (FROM changed_roots))
    OR regexp_matches(url, $stricter::VARCHAR)
    OR list_contains($loosened::VARCHAR[], held) AND regexp_matches(url, $looser::VARCHAR)
    OR list_contains($reasons::VARCHAR[], held)
    OR $unblocks AND state = 'blocked'
    OR $is_purging AND is_purged(url);

CREATE VIEW affected_assets AS FROM state_assets SEMI JOIN affected_asset_keys USING (url_key);
