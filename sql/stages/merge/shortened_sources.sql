-- Takes `shortened`, `verdicts` and state_history. Gives shortened_sources: where earlier batches put their links.
CREATE OR REPLACE TABLE shortened_sources AS
SELECT url AS source, links_partition AS partition
FROM state_history SEMI JOIN shortened USING (host_key, url_key)
ANTI JOIN (FROM verdicts WHERE links_hash IS NOT NULL) USING (host_key, url_key);
