-- Takes new_urls, state_hosts and reported_hosts. Gives new_hosts: the reports, and a first row for each host that
-- has just got a URL to fetch.
CREATE OR REPLACE TABLE new_hosts AS
WITH reported AS (SELECT key_of(host) AS host_key, * FROM reported_hosts),
unseen AS (
    SELECT host_key, host_of(any_value(url)) AS host
    FROM new_urls ANTI JOIN state_hosts USING (host_key) ANTI JOIN reported USING (host_key)
    WHERE held IS NULL
    GROUP BY host_key
)
FROM reported
UNION ALL BY NAME
SELECT *, site_of(host) AS site, 0 AS next_allowed, 0 AS failures, [] AS origins, [] AS partners,
    [] AS patterns, [] AS fingerprints, 0 AS feeds, [] AS notices FROM unseen;
