-- Takes `nodes` and `arcs` of pages, and replaces them by those of their hosts.
-- One host links to another once, however many of its pages do, so that a link in a footer is a single vote.
CREATE OR REPLACE TABLE arcs AS
SELECT DISTINCT linking.host_key AS source, linked.host_key AS target
FROM arcs
JOIN (SELECT node, host_key FROM nodes SEMI JOIN linkers USING (node)) linking ON linking.node = arcs.source
JOIN nodes linked ON linked.node = arcs.target
WHERE linking.host_key <> linked.host_key;

CREATE OR REPLACE TABLE nodes AS SELECT host_key AS node, host_of(any_value(url)) AS host FROM nodes GROUP BY host_key;
