-- Takes stale_framesets. Queues them in new_urls, and drops their hashes in new_history so that they are read whole.
INSERT INTO new_history BY NAME
SELECT * EXCLUDE (crawl, version)
FROM state_history SEMI JOIN stale_framesets USING (host_key, url_key) ANTI JOIN new_history USING (host_key, url_key);

INSERT INTO new_urls BY NAME
SELECT * EXCLUDE (crawl, version)
FROM state_urls SEMI JOIN stale_framesets USING (host_key, url_key) ANTI JOIN new_urls USING (host_key, url_key);

UPDATE new_history SET body_hash = NULL WHERE url_key IN (SELECT url_key FROM stale_framesets);

UPDATE new_urls SET state = 'queued', reason = 'a change to its frames'
WHERE state = 'fetched' AND url_key IN (SELECT url_key FROM stale_framesets);
