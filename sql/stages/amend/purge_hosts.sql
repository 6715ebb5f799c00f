-- Takes `stored`, the state's hosts, and is_purged. Gives the rows to keep, without their mentions of purged URLs.
SELECT * REPLACE (
    CASE WHEN NOT is_purged(probe_url) THEN probe_url END AS probe_url, [site FOR site IN partners IF NOT is_purged(site)] AS partners
)
FROM stored WHERE NOT is_purged(host);
