-- Takes `nodes` and `arcs` of pages, and replaces them by those of their `node_hosts`.
-- One host links to another once, however many of its pages do, so that a link in a footer is a single vote.
CREATE OR REPLACE TABLE arcs AS
SELECT DISTINCT linking.host_node AS source, linked.host_node AS target
FROM arcs
JOIN (SELECT node, host_node FROM nodes SEMI JOIN linkers USING (node)) linking ON linking.node = arcs.source
JOIN nodes linked ON linked.node = arcs.target
WHERE linking.host_node <> linked.host_node;

CREATE OR REPLACE TABLE nodes AS SELECT host_node AS node, host FROM node_hosts;
