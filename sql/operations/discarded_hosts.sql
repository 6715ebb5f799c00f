-- Takes staged_hosts, of a batch that is being discarded, and state_hosts. Gives new_hosts: each host's politeness as
-- the batch left it, without what was learnt from its pages, which would make them look stale when they are fetched
-- again. Its robots.txt expires, as the sitemaps that it names went with the batch.
CREATE TABLE new_hosts AS
SELECT staged.* REPLACE (
    list_transform(staged.origins, lambda origin: struct_update(origin, expires := 0)) AS origins,
    coalesce(earlier.patterns, []) AS patterns,
    coalesce(earlier.fingerprints, []) AS fingerprints,
    coalesce(earlier.filter_sets, []) AS filter_sets,
    coalesce(earlier.feeds, 0) AS feeds,
    earlier.sick AS sick,
    coalesce(earlier.notices, []) AS notices
)
FROM (SELECT key_of(host) AS host_key, * FROM staged_hosts) staged LEFT JOIN state_hosts earlier USING (host_key);
