-- Takes staged_visits, staged_documents, `visits`, and the scope's function peer_of.
-- Gives the view link_lists, with a row for each visit that found links or a redirect, and the view `edges`, with a row
-- for each of those and what its source passes on. There a seed is only a key, which `peers` explains.
CREATE VIEW link_lists WITH (DEFER_BINDING) AS
SELECT
    queued.url AS source, began, queued.kind, queued.seed, queued.depth, queued.hops, queued.cash, queued.promise, queued.detours,
    targets, anchors, link_kinds, nofollow, promises, staged_visits.detours AS link_detours
FROM staged_visits
WHERE len(targets) > 0
UNION ALL
SELECT
    url, began, kind, seed, depth, hops, cash, promise, detours,
    targets, anchors, link_kinds, list_resize([]::BOOLEAN[], len(targets), coalesce(is_nofollow, false)), [], []
FROM staged_documents JOIN visits USING (url, warc_record_offset)
WHERE len(targets) > 0;

CREATE TABLE peers AS
SELECT seed, key_of(seed) AS seed_key, key_of(peer_of(seed)) AS peer_key FROM (SELECT DISTINCT seed FROM visits);

CREATE VIEW edges WITH (DEFER_BINDING) AS
WITH shared_out AS (
    SELECT * REPLACE (cash / greatest(1, len(list_filter(nofollow, lambda no: NOT no))) AS cash)
    FROM link_lists JOIN peers USING (seed)
),
found AS (
    SELECT
        source, began, kind, seed_key, peer_key, depth, hops, cash,
        unnest(targets) AS target, unnest(link_kinds) AS link_kind, unnest(nofollow) AS nofollow,
        unnest(range(len(targets))) AS place,
        coalesce(unnest(promises), promise) AS promise, coalesce(unnest(link_detours), detours) AS detours
    FROM shared_out
)
FROM found WHERE NOT is_purged(target);
