-- Takes `verdicts` and held_back. Gives `verdicts` with the changes to those pages undone. One that was not live is
-- tried again after $retry_after seconds.
CREATE OR REPLACE TABLE verdicts AS
FROM verdicts ANTI JOIN held_back USING (url_key)
UNION ALL
SELECT * REPLACE (
    NULL::VARCHAR AS change, NULL::VARCHAR AS removal, false AS accepted, 'held back' AS reason,
    CASE WHEN was_live THEN state ELSE 'queued' END AS state,
    CASE WHEN was_live THEN not_before ELSE began + $retry_after END AS not_before
)
FROM verdicts SEMI JOIN held_back USING (url_key);
