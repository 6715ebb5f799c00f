-- Takes state_history and state_anchors, the scope roots. Gives `examples`: where the documents of the URLs $examples
-- are, or of the URLs that they redirect to.
CREATE OR REPLACE TABLE examples AS
WITH wanted AS (
    SELECT key_of(unnest($examples)) AS url_key
    UNION
    SELECT url_key FROM state_anchors WHERE list_contains($examples, seed)
)
SELECT url, partition FROM state_history SEMI JOIN wanted USING (url_key) WHERE live;
