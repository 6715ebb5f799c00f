-- Takes `chosen`, state_revisits and state_urls. Gives new_revisits: what was chosen at $now, and the earlier requests
-- that no batch has met yet. A request says "fetch this if it was last visited before that time", so it needs no lock.
CREATE TABLE new_revisits AS
SELECT host_key, url_key, $now::DOUBLE AS if_before, worth FROM chosen
UNION ALL
SELECT host_key, url_key, if_before, worth
FROM state_revisits ANTI JOIN chosen USING (host_key, url_key) JOIN state_urls USING (host_key, url_key)
WHERE visited_at < if_before AND held IS NULL;
