-- Takes held_back and `verdicts`. In new_hosts, flags the hosts with pages that were held back, and clears the flag of
-- a host that has shown only good pages. A re-extraction clears it too, and makes the host's notices ordinary text.
INSERT INTO new_hosts BY NAME
SELECT * EXCLUDE (crawl, version)
FROM state_hosts SEMI JOIN verdicts USING (host_key) ANTI JOIN new_hosts USING (host_key)
WHERE sick IS NOT NULL OR len(notices) > 0;

UPDATE new_hosts SET sick = NULL, notices = CASE WHEN $is_reextraction THEN [] ELSE notices END
WHERE host_key IN (SELECT host_key FROM verdicts WHERE was_live AND state = 'fetched');

UPDATE new_hosts SET
    sick = CASE WHEN len(held.shown) > 0 THEN 'its pages show one notice' ELSE 'its text has collapsed' END,
    notices = list_concat(list_filter(held.shown, lambda notice: NOT list_contains(notices, notice)), notices)[:20]
FROM (SELECT host_key, list_distinct(list(notice)) AS shown FROM held_back GROUP BY ALL) held
WHERE new_hosts.host_key = held.host_key;
