-- Takes staged_hosts, troubled_hosts, held_back, `diversions`, emptied_pages, `verdicts`, new_history and history_by_host.
-- Gives reported_hosts: the shards' reports, in which a host is flagged as sick if pages of it are held back, and cleared
-- if it has shown only good pages. A re-extraction of that host clears the flag too, and makes its notices ordinary text.
-- An import's captures say nothing of how a host is today.
CREATE TABLE reported_hosts AS
WITH hosts AS (
    FROM staged_hosts
    UNION ALL BY NAME
    SELECT * EXCLUDE (host_key)
    FROM troubled_hosts SEMI JOIN verdicts USING (host_key) ANTI JOIN staged_hosts USING (host)
    WHERE NOT $is_import
),
-- A host's other pages say nothing of a field, so that flag stays while a page is held back for it.
still_emptied AS (
    SELECT host_key
    FROM (FROM new_history UNION ALL BY NAME FROM history_by_host(troubled_hosts) ANTI JOIN new_history USING (url_key))
    SEMI JOIN (FROM troubled_hosts WHERE sick IS NOT NULL) USING (host_key)
    WHERE live AND held_body IS NOT NULL AND len(emptied_fields) > 0
),
answered AS (
    SELECT host_key, bool_or(accepts_notices) AS accepts_notices
    FROM verdicts ANTI JOIN still_emptied USING (host_key)
    WHERE was_live AND state = 'fetched' AND (outcome IS NOT NULL OR accepts_notices)
    GROUP BY host_key
),
cleared AS (
    SELECT hosts.* REPLACE (CASE WHEN host_key IS NULL THEN sick END AS sick, if(accepts_notices, [], notices) AS notices)
    FROM hosts LEFT JOIN answered ON host_key = key_of(host)
),
flags AS (SELECT host_key, list_distinct(list(notice)) AS shown FROM held_back GROUP BY ALL)
SELECT cleared.* REPLACE (
    CASE
        WHEN len(shown) > 0 THEN 'its pages show one notice'
        WHEN is_login THEN 'its pages redirect to a login'
        WHEN NOT is_login THEN 'its pages redirect to one place'
        WHEN field IS NOT NULL THEN 'its field ' || field || ' has collapsed'
        WHEN shown IS NOT NULL THEN 'its text has collapsed'
        ELSE sick
    END AS sick,
    list_concat(list_filter(shown, lambda notice: NOT list_contains(notices, notice)), notices)[:20] AS notices
)
FROM cleared
LEFT JOIN flags ON flags.host_key = key_of(cleared.host)
LEFT JOIN (SELECT host_key, bool_or(is_login) AS is_login FROM diversions GROUP BY ALL) diverted
    ON diverted.host_key = key_of(cleared.host)
LEFT JOIN (SELECT host_key, min(field) AS field FROM emptied_pages GROUP BY ALL) emptied ON emptied.host_key = key_of(cleared.host);
