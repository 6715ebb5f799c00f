-- Takes `observations`, and `learned`, the new records of those that were not their URL's first. Puts them in new_history.
UPDATE new_history SET observed_at = began, led_at = CASE WHEN led THEN began ELSE led_at END
FROM observations WHERE new_history.url_key = observations.url_key;

UPDATE new_history SET
    evidence = learned.evidence, change_rate = learned.change_rate, probes = learned.probes,
    lastmod_hits = learned.lastmod_hits, lastmod_errors = learned.lastmod_errors
FROM learned WHERE new_history.url_key = learned.url_key;
