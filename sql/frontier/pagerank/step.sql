-- Takes `core` and `mass`. Gives the next `mass`, whose mean stays 1, and how far each node's has moved.
-- All that leaves the core, by damping or to a node with no links out, comes back evenly as `base`. That is exact:
-- such a node would spread its rank over every node alike, which changes the scale of the ranks and nothing else.
CREATE OR REPLACE TABLE mass AS
WITH passed AS MATERIALIZED (
    SELECT target AS id, $damping * sum(share) AS received
    FROM core JOIN (SELECT id AS source, mass / links AS share FROM mass) USING (source)
    GROUP BY target
),
returned AS (SELECT 1 - coalesce(sum(received), 0) / (SELECT count(*) FROM linkers) AS base FROM passed)
SELECT id, links, base, base + coalesce(received, 0) AS mass, abs(base + coalesce(received, 0) - earlier.mass) AS moved
FROM (SELECT id, links, mass FROM mass) earlier LEFT JOIN passed USING (id), returned;
