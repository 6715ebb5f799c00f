-- Takes `captures` and `fetches`. Gives each revisit whose original is not in the files, with the lake's last few bodies
-- of the URL that it refers to. is_dated says that the lake fetched that URL at the very date that the revisit names,
-- and that the last of those bodies is what it got then. That is not so if the page was left out, as for `noindex`.
WITH orphans AS MATERIALIZED (
    SELECT * EXCLUDE (warc_filename, warc_record_offset, warc_record_length)
    FROM captures WHERE is_revisit AND original_file IS NULL AND reason IS NULL
),
fetched AS MATERIALIZED (
    SELECT url AS original_url, epoch(fetched_at) AS fetched_at, left_out, warc_filename, warc_record_offset, warc_record_length
    FROM fetches
    WHERE outcome IN ('ok', 'not_modified') AND method IS NULL AND url IN (SELECT original_url FROM orphans)
),
proposed AS (
    SELECT
        file, start,
        coalesce(bool_or(floor(fetched_at) = floor(original_at)), false)
            AND arg_max(left_out IS NULL, fetched_at) FILTER (warc_filename IS NOT NULL OR left_out IS NOT NULL) AS is_dated,
        max_by([warc_filename, warc_record_offset::VARCHAR, warc_record_length::VARCHAR], fetched_at, 10)
            FILTER (warc_filename IS NOT NULL) AS bodies
    FROM orphans JOIN fetched USING (original_url)
    WHERE floor(fetched_at) <= coalesce(original_at, captured_at)
    GROUP BY file, start
)
FROM orphans JOIN proposed USING (file, start) WHERE len(bodies) > 0;
