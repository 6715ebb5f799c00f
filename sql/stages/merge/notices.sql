-- Takes `verdicts`, history_by_host and troubled_hosts. Gives notice_pages: the pages that show a notice in
-- place of their content (a browser check, a soft 404), or whose text has collapsed along with most of their host's.
-- A notice is a text that $min_pages pages which used to differ now have in common.
CREATE OR REPLACE TABLE notice_pages AS
WITH read AS MATERIALIZED (
    SELECT *, coalesce(text_hash, fingerprint::VARCHAR) AS shown
    FROM verdicts
    WHERE accepts_notices IS NOT true AND (change IN ('added', 'changed') OR change = 'removed' AND removal = 'noindex')
),
-- In rows that are older than held_body, the body that a re-extraction reads may be one that was held back.
turned AS (
    FROM read
    WHERE was_live AND (
        change_reason IN ('text', 'noindex')
        OR outcome IS NULL AND other_text AND host_key IN (SELECT host_key FROM troubled_hosts WHERE sick IS NOT NULL)
    )
),
turned_before AS (
    SELECT host_key, text_hash AS shown, count(*) AS pages
    FROM history_by_host(turned) SEMI JOIN turned USING (host_key, text_hash) ANTI JOIN turned USING (host_key, url_key)
    WHERE live AND changes > 0
    GROUP BY ALL
),
notices AS (
    SELECT host_key, shown FROM turned LEFT JOIN turned_before USING (host_key, shown)
    GROUP BY host_key, shown HAVING count(DISTINCT previous_hash) + coalesce(max(pages), 0) >= $min_pages
    UNION
    SELECT host_key, unnest(notices) FROM troubled_hosts
),
collapsed AS (FROM turned WHERE previous_words >= 40 AND word_count < previous_words / 4),
revisited AS (SELECT host_key, count(*) AS pages FROM verdicts WHERE was_live AND state = 'fetched' GROUP BY ALL),
collapsing_hosts AS (
    SELECT host_key FROM collapsed JOIN revisited USING (host_key) GROUP BY ALL HAVING count(*) >= greatest($min_pages, max(pages) / 2)
    UNION
    SELECT host_key FROM troubled_hosts WHERE sick IS NOT NULL
)
SELECT host_key, url_key, shown AS notice FROM read SEMI JOIN notices USING (host_key, shown)
UNION ALL
SELECT host_key, url_key, NULL FROM collapsed SEMI JOIN collapsing_hosts USING (host_key) ANTI JOIN notices USING (host_key, shown);
