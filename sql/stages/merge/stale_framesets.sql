-- Takes `verdicts` and state_history. Gives stale_framesets: those of earlier batches with a frame that has now come,
-- gone or changed. A frameset that changes prompts nothing, as the framesets around it list its frames as their own.
CREATE TABLE stale_framesets AS
WITH news AS (SELECT url AS frame FROM verdicts WHERE change IN ('added', 'removed') OR change = 'changed' AND len(frames) = 0),
framed AS (SELECT host_key, url_key, unnest(frames) AS frame FROM state_history WHERE live AND len(frames) > 0)
SELECT DISTINCT host_key, url_key
FROM framed SEMI JOIN news USING (frame) ANTI JOIN (FROM verdicts WHERE accepted OR removal IS NOT NULL) USING (host_key, url_key);
