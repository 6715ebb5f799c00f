-- Takes `keyed`, whose `key` is a row of texts. Gives how many rows repeat an earlier key, and one such key.
-- Hashes are grouped first, as they take a fraction of the memory; only keys that share a hash are compared.
WITH shared AS MATERIALIZED (SELECT hash(key) AS hashed FROM keyed GROUP BY ALL HAVING count(*) > 1),
doubled AS (
    SELECT key, count(*) - 1 AS repeats FROM keyed SEMI JOIN shared ON hash(key) = hashed GROUP BY key HAVING repeats > 0
)
SELECT coalesce(sum(repeats), 0)::BIGINT, min(key::VARCHAR) FROM doubled
