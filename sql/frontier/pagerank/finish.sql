-- Takes `nodes`, `arcs`, `linkers` and their settled `mass`. Gives the view `ranked`: every node, with its `pagerank`.
CREATE OR REPLACE TABLE inflow AS
SELECT target AS node, $damping * sum(share) AS received
FROM arcs JOIN (SELECT node AS source, mass / mass.links / base AS share FROM mass JOIN linkers USING (id)) USING (source)
GROUP BY target;

SET VARIABLE mean_rank = (SELECT 1 + coalesce(sum(received), 0) / (SELECT count(*) FROM nodes) FROM inflow);

CREATE OR REPLACE VIEW ranked AS
SELECT nodes.*, (1 + coalesce(received, 0)) / getvariable('mean_rank') AS pagerank FROM nodes LEFT JOIN inflow USING (node);
