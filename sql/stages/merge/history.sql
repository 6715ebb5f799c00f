-- Takes `verdicts`, `previous`, `redirecting`, duplicate_candidates and `duplicates`. Gives visited_history, the history of the visited
-- URLs after a batch that publishes into $partition, and duplicate_status_changed: the stored pages that now have
-- another original, or none.
CREATE TABLE duplicate_status_changed AS
WITH changed_originals AS (SELECT url AS original, change_reason, is_small_edit FROM verdicts WHERE change = 'changed')
SELECT
    host_key, url_key, url, partition, duplicates.duplicate_of, duplicates.duplicate_kind,
    CASE
        -- The site has not taken the original's text away from its duplicate: a new way of reading it has.
        WHEN change_reason <> 'text' OR is_small_edit AND old.duplicate_kind = 'near' THEN 'reextracted'
        WHEN duplicates.duplicate_of IS NULL THEN 'promoted'
        ELSE 'other_original'
    END AS reason
FROM duplicate_candidates old LEFT JOIN duplicates USING (url) LEFT JOIN changed_originals ON original = old.duplicate_of
WHERE is_orphan
    AND (duplicates.duplicate_of, duplicates.duplicate_kind) IS DISTINCT FROM (old.duplicate_of, old.duplicate_kind);

CREATE TABLE visited_history AS
WITH marked AS (
    SELECT
        *,
        coalesce(change IN ('added', 'changed'), false) AS is_new,
        outcome IS NULL OR state = 'queued' AS is_outage,
        reason IS NOT DISTINCT FROM 'held back' AS is_held,
        CASE WHEN format IS NOT NULL AND warc_filename IS NOT NULL THEN struct_pack(
            warc_filename, warc_record_offset, warc_record_length, began, content_type, format, charset, fingerprint, opt_outs
        ) END AS new_body,
        -- A removed page's validators are forgotten, so that it is read whole if it comes back.
        removal IS NOT NULL AND (left_out IS NULL OR left_out = 'purged') AS forget,
        outcome = 'ok' AND (accepted OR body_hash IS NULL) AS has_validators,
        accepted AND extracted AS is_read,
        is_read AND NOT is_new AND has_other_parts AS is_unconfirmed
    FROM verdicts
)
SELECT
    host_key, url_key, url,
    CASE WHEN forget THEN NULL WHEN has_validators THEN now.etag ELSE old.etag END AS etag,
    CASE WHEN forget THEN NULL WHEN has_validators THEN now.last_modified ELSE old.last_modified END AS last_modified,
    -- With only its digest left, a hash is invalid, and the next visit reads the body whole. So a parser gets another
    -- try, other markdown gets its second reading, and a good page that comes back unchanged takes the place of any
    -- notice in `body`.
    CASE
        WHEN forget OR accepts_notices AND is_new AND old.held_body IS NOT NULL THEN NULL
        WHEN accepts_notices AND is_new THEN body_digest(old.body_hash)
        WHEN accepted AND outcome = 'ok' THEN if(may_succeed_later OR is_unconfirmed, body_digest(now.body_hash), now.body_hash)
        WHEN NOT accepted AND now.body_hash IS NOT NULL AND outcome = 'ok' THEN body_digest(old.body_hash)
        ELSE old.body_hash
    END AS body_hash,
    CASE
        WHEN accepted AND may_succeed_later THEN NULL
        WHEN accepted AND now.links_hash IS NOT NULL THEN now.links_hash
        WHEN NOT forget AND change IS DISTINCT FROM 'removed' THEN old.links_hash
    END AS links_hash,
    CASE WHEN accepted AND now.links_hash IS NOT NULL THEN $partition ELSE old.links_partition END AS links_partition,
    if(is_outage, coalesce(old.missing, false), status IS NOT DISTINCT FROM 404) AS missing,
    -- An outage neither ends nor lengthens a run of redirects.
    if(is_outage, old.redirects, redirects_in_a_row) AS redirects,
    if(is_outage, old.redirected_at, redirecting.redirected_at) AS redirected_at,
    if(is_outage, old.redirect_key, redirecting.redirect_key) AS redirect_key,
    if(is_outage, old.redirects_to_login, redirecting.redirects_to_login) AS redirects_to_login,
    coalesce(old.changes, 0) + coalesce(change = 'changed' AND change_reason = 'text', false)::INT AS changes,
    old.observed_at, old.led_at, old.evidence, old.change_rate, old.probes, old.lastmod_hits, old.lastmod_errors,
    CASE WHEN removal IS NULL THEN coalesce(if(is_held, NULL, new_body), old.body) END AS body,
    CASE
        WHEN removal IS NOT NULL OR accepts_notices THEN NULL
        WHEN is_held THEN coalesce(if(outcome IS NULL, NULL, new_body), old.held_body)
        WHEN outcome IS NULL OR outcome NOT IN ('ok', 'not_modified') THEN old.held_body
    END AS held_body,
    CASE WHEN removal IS NULL THEN if(has_validators, now.rendering, old.rendering) END AS rendering,
    is_new OR was_live AND removal IS NULL AS live,
    CASE WHEN is_new THEN $partition ELSE old.partition END AS partition,
    CASE WHEN is_new THEN now.content_hash ELSE old.content_hash END AS content_hash,
    CASE WHEN accepted AND outcome = 'ok' THEN now.content_digest ELSE old.content_digest END AS content_digest,
    CASE WHEN is_read THEN now.metadata_hash ELSE old.metadata_hash END AS metadata_hash,
    CASE WHEN is_read THEN now.data_hash ELSE old.data_hash END AS data_hash,
    CASE WHEN is_read THEN now.filled_fields ELSE old.filled_fields END AS filled_fields,
    now.emptied_fields, now.emptied_at,
    CASE WHEN is_new THEN now.details_hash ELSE previous_details_hash END AS details_hash,
    -- Without text, pages are compared by what the scan found, which a re-extraction does not renew.
    CASE WHEN is_read AND (outcome IS NOT NULL OR $with_text) THEN now.recipe ELSE old.recipe END AS recipe,
    CASE WHEN is_new THEN now.markdown_parts ELSE old.markdown_parts END AS markdown_parts,
    CASE WHEN is_unconfirmed THEN now.markdown_parts WHEN NOT is_read THEN old.unconfirmed_parts END AS unconfirmed_parts,
    CASE WHEN is_new THEN now.text_hash ELSE old.text_hash END AS text_hash,
    CASE WHEN is_new THEN now.signature ELSE old.signature END AS signature,
    CASE WHEN is_new THEN now.word_count ELSE old.word_count END AS word_count,
    CASE WHEN is_new THEN now.opt_outs ELSE old.opt_outs END AS opt_outs,
    CASE WHEN accepted THEN now.frames ELSE old.frames END AS frames,
    CASE WHEN is_new THEN now.stored_at ELSE old.stored_at END AS stored_at,
    CASE WHEN is_new THEN duplicates.duplicate_of ELSE old.duplicate_of END AS duplicate_of,
    CASE WHEN is_new THEN duplicates.duplicate_kind ELSE old.duplicate_kind END AS duplicate_kind
FROM marked now LEFT JOIN previous old USING (host_key, url_key) LEFT JOIN redirecting USING (host_key, url_key)
LEFT JOIN duplicates USING (url)
WHERE accepted OR old.live IS NOT NULL;
