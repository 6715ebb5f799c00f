-- Takes `visits`, staged_documents and state_history. Gives `previous`, what was known of the visited URLs, and
-- `comparisons`: each URL's last visit, with the change that it makes to its page, if any.
-- An outage is no change. `accepted` says whether what the visit read replaces what was known.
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

CREATE TABLE comparisons AS
WITH compared AS (
    SELECT
        latest.*,
        coalesce(previous.live, false) AS was_live,
        -- Without text, the fingerprint of all that is visible has to stand in for it.
        CASE
            WHEN $with_text THEN coalesce(latest.text_hash, '')
            ELSE coalesce(fingerprint::VARCHAR, latest.body_hash)
        END AS content_hash,
        previous.content_hash AS previous_hash,
        previous.word_count AS previous_words,
        previous.stored_at AS previously_stored_at,
        latest.opt_outs <> previous.opt_outs AS other_opt_outs,
        latest.body_hash IS NOT NULL AND NOT (was_live AND extract_error IS NOT NULL) AS accepted,
        CASE
            WHEN left_out IS NOT NULL THEN left_out
            WHEN status = 410 THEN 'gone'
            WHEN status = 404 AND previous.missing THEN 'not_found'
            WHEN outcome = 'redirect' AND status IN (200, 301, 308) THEN 'moved'
            WHEN state = 'blocked' AND reason = 'robots.txt' THEN 'robots'
        END AS removal
    FROM latest LEFT JOIN previous USING (host_key, url_key)
)
SELECT
    *,
    CASE
        WHEN removal IS NOT NULL THEN CASE WHEN was_live THEN 'removed' END
        WHEN NOT (accepted AND extracted) THEN NULL
        WHEN NOT was_live THEN 'added'
        WHEN content_hash <> previous_hash OR other_opt_outs THEN 'changed'
    END AS change,
    CASE
        WHEN removal IS NOT NULL THEN removal
        WHEN NOT was_live THEN 'new'
        WHEN content_hash = previous_hash THEN 'opt_outs'
        WHEN outcome IS NULL THEN 'reextracted'
        ELSE 'text'
    END AS change_reason,
    -- A page keeps its place among its duplicates unless the site itself changes its text.
    CASE WHEN change_reason IN ('opt_outs', 'reextracted') THEN previously_stored_at ELSE began END AS stored_at
FROM compared;
