-- Takes `verdicts` and state_history. Gives `copies`: the new documents whose text an earlier page has.
CREATE TABLE copies AS
WITH arrivals AS (FROM verdicts WHERE change IN ('added', 'changed') AND text_hash IS NOT NULL),
holders AS (
    SELECT text_hash, url, stored_at
    FROM state_history SEMI JOIN arrivals USING (text_hash)
    WHERE live AND duplicate_of IS NULL
    UNION ALL
    SELECT text_hash, url, began FROM arrivals
),
originals AS (SELECT text_hash, min_by(url, (stored_at, url)) AS duplicate_of FROM holders GROUP BY ALL)
SELECT host_key, url_key, duplicate_of, 'exact' AS duplicate_kind
FROM arrivals JOIN originals USING (text_hash)
WHERE duplicate_of <> url;
