-- Takes `verdicts`, `previous` and `copies`. Gives new_history for the batch that publishes into $partition.
CREATE TABLE new_history AS
WITH marked AS (
    SELECT *, coalesce(change IN ('added', 'changed'), false) AS is_new, removal IS NOT NULL AND left_out IS NULL AS forget
    FROM verdicts
)
SELECT
    host_key, url_key, now.url,
    -- A removed page's validators are forgotten, so that it is read whole if it comes back.
    CASE WHEN forget THEN NULL WHEN accepted THEN now.etag
        WHEN outcome = 'ok' AND now.body_hash IS NULL THEN now.etag ELSE old.etag END AS etag,
    CASE WHEN forget THEN NULL WHEN accepted THEN now.last_modified
        WHEN outcome = 'ok' AND now.body_hash IS NULL THEN now.last_modified ELSE old.last_modified END AS last_modified,
    CASE WHEN forget THEN NULL WHEN accepted THEN now.body_hash ELSE old.body_hash END AS body_hash,
    CASE WHEN forget THEN NULL WHEN accepted AND now.links_hash IS NOT NULL THEN now.links_hash
        WHEN change IS DISTINCT FROM 'removed' THEN old.links_hash END AS links_hash,
    CASE WHEN state = 'queued' THEN coalesce(old.missing, false) ELSE status IS NOT DISTINCT FROM 404 END AS missing,
    is_new OR was_live AND removal IS NULL AS live,
    CASE WHEN is_new THEN $partition ELSE old.partition END AS partition,
    CASE WHEN is_new THEN now.content_hash ELSE old.content_hash END AS content_hash,
    CASE WHEN is_new THEN now.text_hash ELSE old.text_hash END AS text_hash,
    CASE WHEN is_new THEN now.word_count ELSE old.word_count END AS word_count,
    CASE WHEN is_new THEN now.opt_outs ELSE old.opt_outs END AS opt_outs,
    CASE WHEN accepted THEN now.frames ELSE old.frames END AS frames,
    CASE WHEN is_new THEN began ELSE old.stored_at END AS stored_at,
    CASE WHEN is_new THEN copies.duplicate_of ELSE old.duplicate_of END AS duplicate_of,
    CASE WHEN is_new THEN copies.duplicate_kind ELSE old.duplicate_kind END AS duplicate_kind
FROM marked now LEFT JOIN previous old USING (host_key, url_key) LEFT JOIN copies USING (host_key, url_key)
WHERE accepted OR old.url IS NOT NULL;
