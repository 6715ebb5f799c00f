-- Takes `verdicts` and state_history. Gives stale_framesets: those of earlier batches with a frame that has now come,
-- gone or changed, and whether the site did that to its text.
-- A frameset that changes prompts nothing, as the framesets around it list its frames as their own.
CREATE TABLE stale_framesets AS
WITH news AS (
    SELECT url AS frame, change <> 'changed' OR change_reason = 'text' AS is_edited
    FROM verdicts WHERE change IN ('added', 'removed') OR change = 'changed' AND len(frames) = 0
),
framed AS (SELECT host_key, url_key, unnest(frames) AS frame FROM state_history WHERE live AND len(frames) > 0)
SELECT host_key, url_key, bool_or(is_edited) AS is_edited
FROM framed JOIN news USING (frame) ANTI JOIN (FROM verdicts WHERE accepted OR removal IS NOT NULL) USING (host_key, url_key)
GROUP BY host_key, url_key;
