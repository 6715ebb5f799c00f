-- Takes new_urls, new_assets, state_hosts and reported_hosts. Gives new_hosts: the reports, and a first row for each host that
-- has just got a URL or an asset to fetch.
CREATE OR REPLACE TABLE new_hosts AS
WITH reported AS (SELECT key_of(host) AS host_key, * FROM reported_hosts),
unseen AS (
    SELECT host_key, host_of(any_value(url)) AS host
    FROM (SELECT host_key, url, held FROM new_urls UNION ALL SELECT host_key, url, held FROM new_assets WHERE state = 'queued')
    ANTI JOIN state_hosts USING (host_key) ANTI JOIN reported USING (host_key)
    WHERE held IS NULL
    GROUP BY host_key
)
FROM reported
UNION ALL BY NAME
SELECT *, site_of(host) AS site, 0 AS next_allowed, 0 AS failures, [] AS origins, [] AS partners,
    [] AS patterns, [] AS fingerprints, 0 AS feeds, [] AS notices FROM unseen;
