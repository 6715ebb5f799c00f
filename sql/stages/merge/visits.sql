-- Takes staged_visits. Gives `visits`, without their links and assets.
CREATE TABLE visits AS
SELECT
    key_of(host_of(queued.url)) AS host_key, key_of(queued.url) AS url_key,
    queued.url, queued.kind, queued.seed, queued.depth, queued.hops, queued.found, queued.inlinks, queued.cash, queued.promise, queued.detours,
    queued.body_hash IS NOT NULL AS revisit,
    * EXCLUDE (queued, targets, anchors, link_kinds, nofollow, lastmods, promises, detours, assets)
FROM staged_visits;
