-- Takes `hosts`, state_hosts and state_urls. Gives `troubles`: a row for each host and kind of trouble that lasts, and
-- troubled_pages: those hosts' pages. A host that has only outside links to check has none.
CREATE TABLE troubles AS
WITH flagged AS MATERIALIZED (
    SELECT hosts.*, coalesce(is_blocking, false) AS is_blocking, blocked > 0 AND pages = 0 AS is_barred
    FROM hosts JOIN state_hosts USING (crawl, host)
    WHERE failing OR is_blocking OR hosts.sick IS NOT NULL OR is_barred
)
SELECT host, 'failing' AS kind, last_error AS detail, true AS is_certain FROM flagged WHERE failing AND NOT is_blocking
UNION ALL
-- While URLs of a barred host wait, one of them may yet be allowed.
SELECT host, 'blocked', if(is_blocking, last_error, reason), is_blocking OR status = 'blocked' FROM flagged WHERE is_blocking OR is_barred
UNION ALL
SELECT host, 'sick', sick, true FROM flagged WHERE sick IS NOT NULL;

CREATE VIEW troubled_pages AS
SELECT host_of(url) AS host, url
FROM state_urls
WHERE kind <> 'link' AND held IS NULL AND host_key IN (SELECT key_of(host) FROM troubles);
