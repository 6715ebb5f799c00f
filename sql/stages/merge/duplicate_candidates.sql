-- Takes `verdicts` and state_history. Gives duplicate_candidates: the batch's new versions, and the duplicates whose
-- original it changes or removes. Also gives the view `originals`: the stored pages that stay originals.
CREATE TABLE duplicate_candidates AS
WITH touched AS (FROM verdicts WHERE change IS NOT NULL)
SELECT host_key, url_key, url, stored_at, text_hash, signature, false AS is_orphan
FROM touched WHERE change <> 'removed' AND text_hash IS NOT NULL
UNION ALL BY NAME
SELECT host_key, url_key, url, stored_at, text_hash, signature, true AS is_orphan, partition, duplicate_of, duplicate_kind
FROM state_history ANTI JOIN touched USING (host_key, url_key)
WHERE live AND duplicate_of IN (SELECT url FROM touched WHERE was_live);

CREATE VIEW originals WITH (DEFER_BINDING) AS
FROM state_history ANTI JOIN (FROM verdicts WHERE change IS NOT NULL) USING (host_key, url_key)
WHERE live AND duplicate_of IS NULL AND text_hash IS NOT NULL;
