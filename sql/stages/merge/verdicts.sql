-- Takes `differences`, `previous` and `rereadings`. Gives `verdicts`: each visit, with the change that it makes to
-- its page, if any. The reason is `reextracted` unless the site has changed something.
CREATE TABLE verdicts AS
WITH attributed AS MATERIALIZED (
    SELECT
        now.*,
        previous.stored_at AS previously_stored_at,
        coalesce(earlier.word_count, previous.word_count) AS previous_words,
        coalesce(earlier.is_near, false) AS is_small_edit,
        needs_rereading AND earlier.url IS NULL AS is_cause_unknown,
        $with_text AND coalesce(len(now.frames) > 0 AND len(previous.frames) > 0, false) AS is_frameset,
        -- A frameset has no body hash once the site has changed one of its frames: see new_history.sql.
        now.frames <> previous.frames OR previous.body_hash IS NULL AS were_frames_edited,
        CASE
            WHEN is_same_body OR is_frameset THEN false
            WHEN NOT needs_rereading THEN other_text
            WHEN is_cause_unknown THEN other_text AND coalesce(now.fingerprint <> earlier_body.fingerprint, true)
            WHEN is_data_format(now.format) THEN now.data_hash IS DISTINCT FROM earlier.data_hash
            WHEN $with_text THEN now.text_hash IS DISTINCT FROM earlier.text_hash
            ELSE coalesce(now.fingerprint <> earlier.fingerprint OR now.content_digest <> earlier.content_digest, true)
        END AS is_own_text_edited,
        CASE
            WHEN is_same_body OR is_cause_unknown THEN false
            WHEN NOT needs_rereading THEN other_metadata
            ELSE now.metadata_hash <> hash_metadata(
                earlier.title, earlier.description, earlier.canonical, to_timestamp(earlier.published_at),
                earlier.headline, earlier.author
            )
        END AS is_metadata_edited,
        CASE
            WHEN is_same_body OR is_cause_unknown THEN false
            WHEN NOT needs_rereading THEN other_data
            ELSE now.data_hash IS DISTINCT FROM earlier.data_hash
        END AS is_data_edited,
        -- The record fields that the site has taken from the page: at this visit, and since they were last filled.
        if(accepted AND extracted, now.present_fields, coalesce(previous.filled_fields, [])) AS fields_now,
        CASE WHEN was_live AND accepted AND is_data_edited THEN [
            field FOR field IN coalesce(earlier.filled_fields, previous.filled_fields, []) IF NOT list_contains(fields_now, field)
        ] ELSE [] END AS newly_emptied,
        CASE WHEN accepts_notices OR NOT was_live THEN [] ELSE list_distinct([
            field FOR field IN list_concat(newly_emptied, previous.emptied_fields) IF NOT list_contains(fields_now, field)
        ]) END AS emptied_fields,
        if(len(newly_emptied) > 0, now.began, previous.emptied_at) AS emptied_at
    FROM differences now LEFT JOIN previous USING (host_key, url_key) LEFT JOIN rereadings earlier ON earlier.url = now.url
),
news AS (
    SELECT url AS frame FROM attributed
    WHERE if(removal IS NULL, accepted AND extracted AND (is_own_text_edited OR NOT was_live), was_live)
),
edited_framesets AS (
    SELECT url_key FROM (SELECT url_key, unnest(frames) AS frame FROM attributed WHERE is_frameset) SEMI JOIN news USING (frame)
),
judged AS (
    SELECT
        *,
        is_own_text_edited
            OR is_frameset AND other_text AND (were_frames_edited OR url_key IN (FROM edited_framesets)) AS is_text_edited
    FROM attributed
)
SELECT
    * RENAME (new_hash AS content_hash),
    CASE
        WHEN removal IS NOT NULL THEN CASE WHEN was_live THEN 'removed' END
        WHEN NOT (accepted AND extracted) THEN NULL
        WHEN NOT was_live THEN 'added'
        WHEN is_text_edited OR other_text OR other_opt_outs OR other_metadata OR other_data OR other_details OR other_markdown
            THEN 'changed'
    END AS change,
    CASE
        WHEN removal IS NOT NULL THEN removal
        WHEN NOT was_live THEN 'new'
        WHEN outcome IS NULL THEN 'reextracted'
        WHEN is_text_edited THEN 'text'
        WHEN other_opt_outs THEN 'opt_outs'
        WHEN is_metadata_edited THEN 'metadata'
        WHEN is_data_edited THEN 'data'
        WHEN other_text OR other_metadata OR other_data OR other_details THEN 'reextracted'
        ELSE 'markdown'
    END AS change_reason,
    -- A page keeps its place among its duplicates unless the site itself changes its text.
    CASE
        WHEN change_reason IN ('opt_outs', 'reextracted', 'metadata', 'data', 'markdown') THEN previously_stored_at ELSE began
    END AS stored_at
FROM judged;

DROP TABLE differences;
