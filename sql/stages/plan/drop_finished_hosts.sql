-- Takes open_hosts, url_versions, state_revisits and state_assets. Gives open_hosts without those for which nothing can
-- be waiting. It reads replaced rows too, which is much quicker, so a host that has finished lately may stay.
CREATE OR REPLACE TABLE open_hosts AS
FROM open_hosts WHERE host_key IN (
    SELECT DISTINCT host_key FROM url_versions() WHERE state = 'queued' AND held IS NULL
    UNION SELECT host_key FROM state_revisits
    UNION SELECT host_key FROM state_assets WHERE state = 'queued'
);
