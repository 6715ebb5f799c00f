-- Takes `scoped`, `origins` and `fetches`. Gives the last answer for each origin's robots.txt and tdmrep.json, from the
-- files or from the lake, and after any redirects.
WITH RECURSIVE answers AS MATERIALIZED (
    FROM (
        FROM scoped WHERE policy_kind(url) IS NOT NULL AND (NOT is_revisit OR body_hash IS NOT NULL)
        UNION ALL BY NAME
        SELECT
            url, epoch(fetched_at) AS captured_at, -1 AS file, 0 AS start, outcome, status, redirect_to,
            warc_filename, warc_record_offset, warc_record_length
        FROM fetches WHERE kind IN ('robots', 'tdmrep')
    )
    WHERE is_answer(outcome, status)
    QUALIFY row_number() OVER (PARTITION BY url ORDER BY captured_at DESC, outcome = 'redirect') = 1
),
followed AS (
    SELECT origin_of(url) AS origin, policy_kind(url) AS policy, url, 0 AS hops FROM answers WHERE origin_of(url) IN (SELECT origin FROM origins)
    UNION ALL
    SELECT origin, policy, redirect_to, hops + 1 FROM followed JOIN answers USING (url) WHERE outcome = 'redirect' AND hops < 5
)
FROM followed JOIN answers USING (url) WHERE outcome <> 'redirect';
