-- Takes `shortened`, `edges`, earlier_links and state_urls. Lowers the depth of their links' targets in new_urls, and
-- gives the next `shortened`: those of the targets that have links of their own.
CREATE OR REPLACE TABLE nearer AS
WITH onward AS (
    SELECT target, link_kind, shortened.depth
    FROM edges JOIN shortened ON source = url
    WHERE NOT nofollow
    UNION ALL
    SELECT target, kind, depth FROM earlier_links JOIN shortened ON source = url WHERE NOT nofollow
)
SELECT key_of(host_of(target)) AS host_key, key_of(target) AS url_key, min(onward.depth + coalesce(steps.depth, 1)) AS depth
FROM onward LEFT JOIN steps USING (link_kind)
GROUP BY target;

INSERT INTO new_urls BY NAME
SELECT urls.* EXCLUDE (crawl, version)
FROM state_urls urls JOIN (FROM nearer ANTI JOIN new_urls USING (host_key, url_key)) nearer USING (host_key, url_key)
WHERE nearer.depth < urls.depth;

CREATE OR REPLACE TABLE shortened AS
SELECT host_key, url_key, url, nearer.depth
FROM new_urls JOIN nearer USING (host_key, url_key)
WHERE nearer.depth < new_urls.depth AND state = 'fetched';

UPDATE new_urls SET depth = nearer.depth, held = CASE
    WHEN held = 'scope.max_depth' THEN held_by(url, kind, nearer.depth, hops, seed) ELSE held
END
FROM nearer WHERE new_urls.url_key = nearer.url_key AND nearer.depth < new_urls.depth;
