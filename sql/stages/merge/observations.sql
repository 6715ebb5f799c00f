-- Takes `verdicts`, `previous`, staged_visits, `known`, new_urls and state_lastmods.
-- Gives `observations`, the visits of a crawl batch that saw a page or a listing as it is, and whether it had changed,
-- which is null if the site's doing cannot be told from an upgrade's;
-- `redated`, the pages to which a listing gives a new lastmod, with what was known of their old one;
-- and dropped_lastmods, the pages that their listing no longer names.
CREATE TABLE observations AS
WITH reread_links AS (
    SELECT key_of(queued.url) AS source_key, queued.kind, queued.depth, key_of(unnest(targets)) AS url_key
    FROM staged_visits WHERE queued.body_hash IS NOT NULL
),
finds AS MATERIALIZED (
    FROM reread_links SEMI JOIN (FROM new_urls WHERE held IS NULL) USING (url_key) ANTI JOIN known USING (url_key)
),
-- One page gets the credit for a find, or every article with a list of the latest ones would pass for a hub.
finders AS (
    SELECT arg_min(source_key, (depth, source_key)) AS source_key FROM finds GROUP BY url_key
    UNION
    SELECT source_key FROM finds WHERE kind <> 'page' OR depth = 0
)
SELECT
    host_key, url_key, kind, began, previous.observed_at AS observed_before,
    coalesce(change = 'added' OR change = 'changed' AND change_reason IN ('text', 'metadata', 'data'), false) AS is_edited,
    -- A new release may find a link that was there all along.
    source_key IS NOT NULL AND (is_edited OR NOT other_recipe) AS led,
    CASE WHEN is_cause_unknown THEN NULL WHEN led OR is_edited THEN true WHEN source_key IS NULL THEN false END AS changed
FROM verdicts LEFT JOIN previous USING (host_key, url_key) LEFT JOIN finders ON source_key = url_key
WHERE $is_crawl AND outcome IN ('ok', 'not_modified') AND (accepted OR verdicts.body_hash IS NULL);

CREATE TABLE reread_listings AS
SELECT url_key AS listing_key, began, observed_before, targets, link_kinds, lastmods
FROM observations JOIN (
    SELECT key_of(queued.url) AS url_key, began, targets, link_kinds, lastmods FROM staged_visits
    WHERE queued.kind IN ('sitemap', 'feed') AND links_hash IS NOT NULL
) USING (url_key, began);

CREATE TABLE given_lastmods AS
WITH entries AS (
    SELECT
        listing_key, began, observed_before,
        unnest(targets) AS url, unnest(link_kinds) AS link_kind, unnest(lastmods) AS lastmod
    FROM reread_listings
)
SELECT key_of(host_of(url)) AS host_key, key_of(url) AS url_key, * EXCLUDE (link_kind)
FROM entries
WHERE lastmod IS NOT NULL AND link_kind NOT IN ('sitemap', 'feed') AND NOT is_purged(url);

-- Of several listings, a page goes by the one that gives it the latest date.
CREATE TABLE redated AS
SELECT
    host_key, url_key, given.url, given.listing_key, given.lastmod, began,
    CASE WHEN given.listing_key = old.listing_key THEN observed_before ELSE old.dated_at END AS listed_before,
    modified_at, dated_at, moves, quiet
FROM given_lastmods given LEFT JOIN state_lastmods old USING (host_key, url_key)
WHERE old.lastmod IS NULL OR given.lastmod > old.lastmod OR given.listing_key = old.listing_key AND given.lastmod <> old.lastmod
QUALIFY row_number() OVER (PARTITION BY host_key, url_key ORDER BY given.lastmod DESC, given.listing_key) = 1;

-- A listing no longer speaks for a page that it has dropped, as a feed soon does.
CREATE TABLE dropped_lastmods AS
SELECT * EXCLUDE (crawl, version) REPLACE (
    NULL::UBIGINT AS listing_key, NULL::DOUBLE AS lastmod, NULL::DOUBLE AS modified_at, NULL::DOUBLE AS dated_at,
    NULL::DOUBLE AS moves, NULL::DOUBLE AS quiet
)
FROM state_lastmods
SEMI JOIN reread_listings USING (listing_key)
ANTI JOIN given_lastmods USING (listing_key, url_key)
ANTI JOIN redated USING (host_key, url_key);
