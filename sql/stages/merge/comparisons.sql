-- Takes `latest`, `previous`, and stored_metadata: the current versions of the pages in unhashed_metadata.
-- Gives `comparisons`: each visit, with the change that it makes to its page, if any.
-- An outage is no change. `accepted` says whether what the visit read replaces what was known.
CREATE TABLE comparisons AS
WITH compared AS (
    SELECT
        latest.* EXCLUDE (canonical, published_at),
        coalesce(previous.live, false) AS was_live,
        -- Without text, the fingerprint of all that is visible has to stand in for it.
        CASE
            WHEN $with_text THEN coalesce(latest.text_hash, '')
            ELSE coalesce(fingerprint::VARCHAR, latest.body_hash)
        END AS new_hash,
        previous.content_hash AS previous_hash,
        previous.word_count AS previous_words,
        previous.stored_at AS previously_stored_at,
        new_hash <> previous_hash OR coalesce(latest.content_digest <> previous.content_digest, false) AS other_text,
        latest.opt_outs <> previous.opt_outs AS other_opt_outs,
        latest.metadata_hash <> coalesce(
            previous.metadata_hash, hash_metadata(stored.title, stored.description, stored.canonical, stored.published_at)
        ) AND (previous.metadata_hash IS NOT NULL OR stored.url IS NOT NULL) AS other_metadata,
        -- The releases without metadata_hash found fewer dates and canonical URLs.
        coalesce(stored.url IS NOT NULL AND latest.metadata_hash = hash_metadata(
            stored.title, stored.description, coalesce(stored.canonical, latest.canonical),
            coalesce(stored.published_at, latest.published_at)
        ), false) AS has_only_more_metadata,
        outcome IS NULL OR coalesce(
            body_digest(latest.body_hash) = body_digest(previous.body_hash) AND len(latest.frames) = 0, false
        ) AS is_same_body,
        latest.body_hash IS NOT NULL AND NOT (was_live AND extract_error IS NOT NULL) AS accepted,
        CASE WHEN was_live AND outcome = 'redirect' THEN coalesce(previous.redirects, 0) + 1 END AS redirects_in_a_row,
        CASE WHEN redirects_in_a_row > 1 THEN previous.redirected_at ELSE began END AS redirecting_since,
        CASE
            WHEN left_out IS NOT NULL THEN left_out
            WHEN outcome = 'challenge' THEN NULL
            WHEN status = 410 THEN 'gone'
            WHEN status = 404 AND previous.missing THEN 'not_found'
            WHEN outcome = 'redirect' AND status IN (200, 301, 308) AND NOT looks_like_login(redirect_to) THEN 'moved'
            WHEN redirects_in_a_row >= $max_redirects THEN 'moved'
            WHEN state = 'blocked' AND reason = 'robots.txt' THEN 'robots'
        END AS removal
    FROM latest LEFT JOIN previous USING (host_key, url_key) LEFT JOIN stored_metadata stored ON stored.url = latest.url
)
SELECT
    * RENAME (new_hash AS content_hash),
    CASE
        WHEN removal IS NOT NULL THEN CASE WHEN was_live THEN 'removed' END
        WHEN NOT (accepted AND extracted) THEN NULL
        WHEN NOT was_live THEN 'added'
        WHEN other_text OR other_opt_outs OR other_metadata THEN 'changed'
    END AS change,
    CASE
        WHEN removal IS NOT NULL THEN removal
        WHEN NOT was_live THEN 'new'
        WHEN other_opt_outs AND NOT other_text THEN 'opt_outs'
        WHEN is_same_body THEN 'reextracted'
        WHEN other_text THEN 'text'
        WHEN has_only_more_metadata THEN 'reextracted'
        ELSE 'metadata'
    END AS change_reason,
    -- A page keeps its place among its duplicates unless the site itself changes its text.
    CASE WHEN change_reason IN ('opt_outs', 'reextracted', 'metadata') THEN previously_stored_at ELSE began END AS stored_at
FROM compared;
