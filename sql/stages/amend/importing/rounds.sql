-- Takes `judged`. Gives the captures to import, in their order. `merge` goes by a URL's last visit in a batch, so a
-- capture that may change its page ends its URL's round, and no batch has two rounds. One that repeats the last cannot,
-- unless it is among the first $repeats of a redirect or an error, which count towards a removal.
WITH compared AS (
    SELECT *, (head_hash, body_hash) IS DISTINCT FROM lag((head_hash, body_hash)) OVER (PARTITION BY url_key, kind = 'asset' ORDER BY captured_at) AS differs
    FROM judged WHERE reason IS NULL
),
runs AS (SELECT *, count(*) FILTER (differs) OVER (PARTITION BY url_key, kind = 'asset' ORDER BY captured_at) AS run FROM compared),
weighed AS (
    SELECT *, kind NOT IN ('robots', 'tdmrep')
        AND row_number() OVER (PARTITION BY url_key, kind = 'asset', run ORDER BY captured_at) <= if(outcome = 'ok', 1, $repeats) AS may_change
    FROM runs
)
SELECT *, count(*) FILTER (may_change) OVER (PARTITION BY url_key, kind = 'asset' ORDER BY captured_at) - may_change::INT AS round
FROM weighed
ORDER BY round, captured_at, url_key;
