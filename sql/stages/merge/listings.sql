-- Takes `observations`, staged_visits and state_lastmods. Gives `redated`, the pages to which a listing gives a new
-- lastmod, with what was known of their old one, and dropped_lastmods, the pages that their listing no longer names.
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
