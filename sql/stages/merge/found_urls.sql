-- Takes `edges`, `steps`, `peers`, `verdicts`, urls_by_key, and the function `decide` of frontier/following.py.
-- Gives found_urls: the visited URLs, those seen for the first time, and the waiting or
-- missing ones that gained links.
-- Also gives `known`, what the state had on them, and slice_visits. The state's column `held` is a URL's skip reason.
CREATE TABLE slice_visits AS
SELECT
    host_key, url_key, url, kind, seed, depth, hops, found, state, reason, tries, not_before, asked, began, outcome,
    inlinks, cash, promise, detours
FROM verdicts WHERE $is_crawl;

-- `decide` runs in Python, so links are first grouped into sightings: one for each URL and each set of seeds with the
-- same scope, which is named by its peer.
CREATE TABLE sightings AS
WITH grouped AS (
    SELECT
        target AS url, nofollow,
        CASE WHEN steps.link_kind IS NULL THEN 'page' ELSE coalesce(steps.kind, edges.kind) END AS kind,
        arg_min(seed_key, found_at(began, place)) AS seed_key,
        min(edges.depth + coalesce(steps.depth, 1)) AS depth,
        min(CASE WHEN steps.depth = 0 THEN hops + 1 ELSE 0 END) AS hops,
        min(found_at(began, place)) AS found,
        count(*) FILTER (NOT nofollow) AS inlinks,
        coalesce(sum(cash) FILTER (NOT nofollow), 0) AS cash,
        max(promise) AS promise,
        min(detours) AS detours
    FROM edges LEFT JOIN steps USING (link_kind)
    WHERE $is_crawl
    GROUP BY 1, 2, 3, CASE WHEN steps.link_kind IS NULL THEN peer_key ELSE seed_key END
)
SELECT key_of(host_of(url)) AS host_key, key_of(url) AS url_key, * FROM grouped;

SET disabled_optimizers = 'join_order,build_side_probe_side';  -- see attach_lookups
CREATE TABLE known AS
WITH wanted AS NOT MATERIALIZED (SELECT host_key, url_key FROM sightings UNION ALL SELECT host_key, url_key FROM slice_visits)
SELECT * EXCLUDE (crawl, version, url) FROM urls_by_key(wanted);
RESET disabled_optimizers;

-- Of several sightings of a URL that nothing has let in so far, the first one that does counts.
CREATE TABLE candidates AS
WITH decided AS MATERIALIZED (
    SELECT
        host_key, url_key, url, kind, seed, depth, hops, found, nofollow,
        decide(url, kind, depth, hops, seed, nofollow) AS decision
    FROM sightings JOIN peers USING (seed_key)
    ANTI JOIN (FROM known WHERE kind <> 'link' AND (held IS NULL OR state <> 'queued')) USING (host_key, url_key)
    ANTI JOIN slice_visits USING (host_key, url_key)
),
judged AS (
    FROM (SELECT * EXCLUDE (decision) REPLACE (decision.kind AS kind), decision.skip_reason AS held FROM decided)
    -- A link that has been let in to be checked is queued again only when it turns out to be a page.
    ANTI JOIN (SELECT url_key, kind FROM known WHERE kind = 'link' AND (held IS NULL OR state <> 'queued')) USING (url_key, kind)
)
FROM judged
QUALIFY row_number() OVER (PARTITION BY host_key, url_key ORDER BY held IS NOT NULL, kind = 'link', nofollow, found) = 1;

CREATE TABLE found_urls AS
WITH gains AS (
    SELECT
        host_key, url_key, min(rowid) AS sighting, min(depth) AS depth, sum(inlinks) AS inlinks, sum(cash) AS cash,
        max(promise) AS promise, min(detours) AS detours
    FROM sightings WHERE NOT nofollow
    GROUP BY host_key, url_key
),
visited AS (
    SELECT
        host_key, url_key, latest.url, latest.kind, coalesce(CASE WHEN known.held IS NULL THEN known.seed END, latest.seed) AS seed,
        least(latest.depth, known.depth, gains.depth) AS depth, coalesce(known.hops, latest.hops) AS hops,
        coalesce(known.found, latest.found) AS found, latest.state, latest.reason, latest.tries, latest.not_before,
        latest.asked OR coalesce(known.asked, false) AS asked, began AS visited_at, latest.inlinks, latest.cash,
        latest.promise, latest.detours,
        CASE
            WHEN outcome IN ('ok', 'not_modified') THEN NULL
            WHEN outcome IS NULL THEN known.missing_since
            ELSE coalesce(known.missing_since, began)
        END AS missing_since
    FROM slice_visits latest LEFT JOIN known USING (host_key, url_key) LEFT JOIN gains USING (host_key, url_key)
),
admitted AS (
    SELECT
        host_key, url_key, candidates.url, candidates.kind, candidates.seed, candidates.depth, candidates.hops,
        coalesce(known.found, candidates.found) AS found, 'queued' AS state, candidates.held, 0 AS tries, 0 AS not_before,
        coalesce(known.asked AND known.kind <> 'link', false) AS asked,
        coalesce(known.inlinks, 0) + coalesce(gains.inlinks, 0) AS inlinks,
        coalesce(known.cash, 0) + coalesce(gains.cash, 0) AS cash,
        greatest(known.promise, gains.promise, 0) AS promise, coalesce(least(known.detours, gains.detours), 0) AS detours
    FROM candidates LEFT JOIN known USING (host_key, url_key) LEFT JOIN gains USING (host_key, url_key)
    WHERE known.state IS NULL
        OR NOT nofollow AND (candidates.held IS NULL OR known.held = 'nofollow' OR candidates.depth < known.depth)
),
credited AS (
    SELECT
        known.* REPLACE (
            least(known.depth, gains.depth) AS depth, known.inlinks + gains.inlinks AS inlinks, known.cash + gains.cash AS cash,
            greatest(known.promise, gains.promise) AS promise, least(known.detours, gains.detours) AS detours,
            gave_no_page(state, reason) AS is_relinked
        ),
        url
    FROM known JOIN gains USING (host_key, url_key) ANTI JOIN slice_visits USING (host_key, url_key)
    ANTI JOIN admitted USING (host_key, url_key)
    JOIN (SELECT rowid AS sighting, url FROM sightings) USING (sighting)
    WHERE CASE
        WHEN state = 'queued' THEN held IS NULL
        ELSE gains.depth < known.depth OR gave_no_page(state, reason) AND known.is_relinked IS NOT true
    END
)
FROM visited UNION ALL BY NAME FROM admitted UNION ALL BY NAME FROM credited;

DROP TABLE sightings;
DROP TABLE candidates;

-- Filled by shorten.sql, if the crawl limits its depth.
CREATE TABLE shorter_paths AS FROM found_urls WHERE false;
