-- Takes staged_visits. Gives `visits`, without their links.
CREATE TABLE visits AS
SELECT
    key_of(host_of(lead.url)) AS host_key, key_of(lead.url) AS url_key,
    lead.url, lead.kind, lead.seed, lead.depth, lead.hops, lead.found, lead.inlinks, lead.cash, lead.promise, lead.detours,
    lead.body_hash IS NOT NULL AS revisit,
    * EXCLUDE (lead, targets, anchors, link_kinds, nofollow, lastmods, promises, detours)
FROM staged_visits;
