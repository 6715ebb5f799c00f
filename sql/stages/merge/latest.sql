-- Takes `visits`, staged_documents, history_by_key and state_hosts. Gives `latest`, each URL's last visit with what was
-- read from it; `previous`, what was known of those URLs; troubled_hosts, those that are or have been sick; and
-- wanted_versions, the pages whose history does not say enough of their current version.
-- A stored body hash is 8 characters for the settings that it was read under, and then the 16 of `body_digest`.
CREATE MACRO body_digest(body_hash) AS right(body_hash, 16);
CREATE MACRO looks_like_login(url) AS regexp_matches(
    url, '(?i)\b(log[-_]?[io]n|sign[-_]?[io]n|sso|saml|oauth2?|authorize)(\b|_)|[?&](next|return[a-z_]*|redirect[a-z_]*|continue)='
);
CREATE MACRO is_data_format(format) AS coalesce(format IN ('json', 'csv'), false);
-- A null headline or author adds nothing, so the hashes that are older than those columns still hold.
CREATE MACRO hash_metadata(title, description, canonical, published_at, headline, author) AS md5(concat_ws(
    chr(31), coalesce(title, ''), coalesce(description, ''), coalesce(canonical, ''), coalesce(epoch_ms(published_at), 0),
    'headline ' || headline, 'author ' || author
));
CREATE MACRO hash_details(text, markdown, modified_at, chunks) AS key_of(concat_ws(
    chr(31), coalesce(md5(text), ''), coalesce(md5(markdown), ''), epoch_ms(modified_at),
    'chunks ' || array_to_string([chunk.chunk_id || coalesce(chunk.anchor, '') FOR chunk IN chunks], ' ')
));

CREATE TABLE latest AS
WITH last_visits AS (
    SELECT *, bool_or(outcome IS NOT NULL) OVER (PARTITION BY host_key, url_key) AS asked
    FROM visits
    WHERE kind NOT IN ('robots', 'tdmrep', 'probe', 'asset')
    QUALIFY row_number() OVER (PARTITION BY host_key, url_key ORDER BY began DESC) = 1
),
read AS (
    SELECT
        url, warc_record_offset, extractor, extract_error, may_succeed_later, text_hash, word_count, frames, signature,
        recipe, markdown_parts, data_hash, coalesce(filled_fields, []) AS filled_fields,
        coalesce(present_fields, []) AS present_fields, listed_names,
        hash_metadata(title, description, canonical, published_at, headline, author) AS metadata_hash,
        hash_details(text, markdown, modified_at, chunks) AS details_hash
    FROM staged_documents
)
SELECT last_visits.*, extractor IS NOT NULL AS extracted, read.* EXCLUDE (url, warc_record_offset, extractor)
FROM last_visits LEFT JOIN read USING (url, warc_record_offset);

SET disabled_optimizers = 'join_order,build_side_probe_side';  -- see attach_lookups
CREATE TABLE previous AS SELECT * EXCLUDE (crawl, version, url) FROM history_by_key(latest);
RESET disabled_optimizers;

CREATE TABLE troubled_hosts AS SELECT * EXCLUDE (crawl, version) FROM state_hosts WHERE sick IS NOT NULL OR len(notices) > 0;

-- A page's last body may be one that was never accepted: its parser failed or, in older rows, it was held back.
CREATE TABLE wanted_versions AS
SELECT
    url, partition,
    previous.body IS NULL OR previous.body_hash IS NOT DISTINCT FROM body_digest(previous.body_hash)
        OR host_key IN (SELECT host_key FROM troubled_hosts) AS is_last_body_doubtful
FROM latest JOIN previous USING (host_key, url_key)
WHERE extracted AND live
    AND (previous.details_hash IS NULL OR is_last_body_doubtful AND latest.recipe IS DISTINCT FROM previous.recipe);
