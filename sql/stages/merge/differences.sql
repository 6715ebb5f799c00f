-- Takes `latest`, `previous`, wanted_versions, and stored_versions: the rows of `documents` for those.
-- Gives `differences`: each visit, with how what it read differs from its page's current version, whatever the cause.
-- An outage is no change. `accepted` says whether what the visit read replaces what was known.
CREATE TYPE earlier_body AS STRUCT(warc_filename VARCHAR, warc_record_offset BIGINT, warc_record_length BIGINT, fingerprint UBIGINT);

CREATE TABLE differences AS
SELECT
    latest.*,
    coalesce(previous.live, false) AS was_live,
    -- Without text, the fingerprint of all that is visible has to stand in for it.
    CASE
        WHEN $with_text THEN coalesce(latest.text_hash, '')
        ELSE coalesce(fingerprint::VARCHAR, latest.body_hash)
    END AS new_hash,
    previous.content_hash AS previous_hash,
    coalesce(previous.details_hash, stored.details_hash) AS previous_details_hash,
    latest.body_hash IS NOT NULL AND NOT (was_live AND extract_error IS NOT NULL) AS accepted,
    was_live AND accepted AND extracted AND latest.recipe IS DISTINCT FROM previous.recipe AS other_recipe,
    extracted AND latest.data_hash IS DISTINCT FROM previous.data_hash AS other_data,
    -- The text of JSON and CSV is their data, in which a counter may tick.
    (new_hash <> previous_hash OR coalesce(latest.content_digest <> previous.content_digest, false))
        AND (other_data OR other_recipe OR NOT is_data_format(format)) AS other_text,
    latest.opt_outs <> previous.opt_outs AS other_opt_outs,
    coalesce(latest.metadata_hash <> coalesce(previous.metadata_hash, stored.metadata_hash), false) AS other_metadata,
    -- `render` is among the settings in a body hash, whose first character only says whether the body is a DOM.
    was_live AND coalesce(
        outcome = 'ok' AND (latest.rendering IS NULL) <> (previous.rendering IS NULL)
            AND latest.body_hash[2:8] <> previous.body_hash[2:8], false
    ) AS was_rendering_switched,
    -- Details tick by themselves, so they count only on the one visit that reads them in a new way.
    was_rendering_switched OR other_recipe AND coalesce(latest.details_hash <> previous_details_hash, false) AS other_details,
    coalesce(latest.markdown_parts <> previous.markdown_parts, false) AS has_other_parts,
    -- A part of the markdown that two readings in a row agree on is no token. A re-extraction waits for no second.
    has_other_parts AND (outcome IS NULL OR previous.unconfirmed_parts IS NOT NULL AND list_bool_or([
        part[1] IS NOT DISTINCT FROM part[2] AND part[1] IS DISTINCT FROM part[3]
        FOR part IN list_zip(latest.markdown_parts, previous.unconfirmed_parts, previous.markdown_parts)
    ])) AS other_markdown,
    outcome IS NULL OR was_rendering_switched OR coalesce(body_digest(latest.body_hash) = body_digest(previous.body_hash), false) AS is_same_body,
    -- Only the earlier body can say whose change it is or, for a row that is older than content_digest, if there is one.
    other_recipe AND NOT is_same_body AND (
        other_text OR other_metadata OR other_data OR latest.content_digest IS NOT NULL AND previous.content_digest IS NULL
    ) AS needs_rereading,
    CASE WHEN needs_rereading THEN if(is_last_body_doubtful, stored.body::earlier_body, previous.body::earlier_body) END AS earlier_body,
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
FROM latest
LEFT JOIN previous USING (host_key, url_key)
LEFT JOIN wanted_versions ON wanted_versions.url = latest.url
LEFT JOIN stored_versions stored ON stored.url = latest.url;

DROP TABLE latest;
