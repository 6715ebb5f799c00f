-- Takes `fetches`, `pages` and state_history. Gives each WARC file with bodies that were fetched before $before and
-- belong to no current version: their offsets and lengths, and whether they are all that the file holds.
WITH current_bodies AS (
    SELECT warc_filename, warc_record_offset FROM pages
    UNION
    SELECT body.warc_filename, body.warc_record_offset FROM state_history WHERE live
    UNION
    SELECT held_body.warc_filename, held_body.warc_record_offset FROM state_history WHERE live AND held_body IS NOT NULL
),
bodies AS (
    SELECT
        warc_filename, [warc_record_offset, warc_record_length] AS record,
        epoch(fetched_at) < $before AND current_bodies.warc_filename IS NULL AS is_expired
    FROM fetches LEFT JOIN current_bodies USING (warc_filename, warc_record_offset)
    WHERE warc_filename IS NOT NULL
)
SELECT warc_filename, list(record) FILTER (is_expired) AS records, bool_and(is_expired) AS is_whole
FROM bodies
GROUP BY warc_filename HAVING bool_or(is_expired);
