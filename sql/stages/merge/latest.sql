-- Takes `visits`, staged_documents and state_history. Gives `latest`, each URL's last visit with what was read from it;
-- `previous`, what was known of those URLs; and unhashed_metadata, the pages whose history is older than metadata_hash.
-- A stored body hash is 8 characters for the settings that it was read under, and then the 16 of `body_digest`.
CREATE MACRO body_digest(body_hash) AS right(body_hash, 16);
CREATE MACRO looks_like_login(url) AS regexp_matches(
    url, '(?i)\b(log[-_]?[io]n|sign[-_]?[io]n|sso|saml|oauth2?|authorize)(\b|_)|[?&](next|return[a-z_]*|redirect[a-z_]*|continue)='
);
CREATE MACRO hash_metadata(title, description, canonical, published_at) AS md5(concat_ws(
    chr(31), coalesce(title, ''), coalesce(description, ''), coalesce(canonical, ''), coalesce(epoch_ms(published_at), 0)
));

CREATE TABLE latest AS
WITH last_visits AS (
    SELECT *, bool_or(outcome IS NOT NULL) OVER (PARTITION BY host_key, url_key) AS asked
    FROM visits
    WHERE kind NOT IN ('robots', 'tdmrep', 'probe')
    QUALIFY row_number() OVER (PARTITION BY host_key, url_key ORDER BY began DESC) = 1
)
SELECT
    last_visits.*, extractor IS NOT NULL AS extracted, extract_error, may_succeed_later, text_hash, word_count, frames,
    signature, canonical, published_at, hash_metadata(title, description, canonical, published_at) AS metadata_hash
FROM last_visits LEFT JOIN staged_documents USING (url, warc_record_offset);

CREATE TABLE previous AS SELECT * EXCLUDE (crawl, version, url) FROM state_history SEMI JOIN latest USING (url_key);

CREATE TABLE unhashed_metadata AS
SELECT url, partition FROM latest JOIN previous USING (host_key, url_key)
WHERE extracted AND live AND previous.metadata_hash IS NULL;
