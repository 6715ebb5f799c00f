-- Takes `visits` and state_anchors, the stored scope roots. Gives new_anchors: where seeds have newly redirected to.
CREATE TABLE new_anchors AS
WITH targets AS (
    SELECT key_of(host_of(redirect_to)) AS host_key, key_of(redirect_to) AS url_key, redirect_to AS url, min(seed) AS seed
    FROM visits
    WHERE outcome = 'redirect' AND kind = 'page' AND depth = 0 AND NOT is_purged(redirect_to)
    GROUP BY ALL
)
FROM targets ANTI JOIN state_anchors USING (host_key, url_key, seed);
