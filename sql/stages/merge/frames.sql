-- Takes `extracted`, `visits` and state_history. Gives frame_sources: every URL within this batch's framesets, with
-- the frames or the redirect below it, and the partition that has its text if an earlier batch read it.
CREATE TABLE frame_sources AS
WITH RECURSIVE this_batch AS MATERIALIZED (
    SELECT url, frames FROM extracted
    UNION ALL
    SELECT url, [redirect_to] FROM visits ANTI JOIN extracted USING (url) WHERE outcome = 'redirect'
),
earlier_framesets AS MATERIALIZED (
    SELECT url, frames FROM state_history ANTI JOIN this_batch USING (url) WHERE live AND len(frames) > 0
),
parents AS MATERIALIZED (FROM this_batch UNION ALL FROM earlier_framesets),
reached(url) AS (
    SELECT url FROM extracted WHERE len(frames) > 0
    UNION
    SELECT unnest(frames) FROM reached JOIN parents USING (url)
),
earlier_pages AS (
    SELECT url, partition
    FROM (FROM state_history WHERE live AND url_key IN (SELECT key_of(url) FROM reached))
    ANTI JOIN this_batch USING (url)
)
FROM reached LEFT JOIN parents USING (url) LEFT JOIN earlier_pages USING (url);
