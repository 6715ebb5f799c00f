-- Takes `visits`, staged_documents and state_history.
-- Gives `latest`, each URL's last visit with what was read from it, and `previous`, what was known of those URLs.
CREATE TABLE latest AS
WITH last_visits AS (
    SELECT *, bool_or(outcome IS NOT NULL) OVER (PARTITION BY host_key, url_key) AS asked
    FROM visits
    WHERE kind NOT IN ('robots', 'tdmrep')
    QUALIFY row_number() OVER (PARTITION BY host_key, url_key ORDER BY began DESC) = 1
)
SELECT last_visits.*, extractor IS NOT NULL AS extracted, extract_error, text_hash, word_count, frames, signature
FROM last_visits LEFT JOIN staged_documents USING (url, warc_record_offset);

CREATE TABLE previous AS SELECT * EXCLUDE (crawl, version, url) FROM state_history SEMI JOIN latest USING (url_key);
