-- Takes `arcs`. Gives `linkers`, the nodes that have links out; `core`, the arcs among them; and their first `mass`.
SET perfect_ht_threshold = 21;  -- so that up to 2 million ids are summed in an array, with no hashing

CREATE OR REPLACE TABLE linkers AS
SELECT source AS node, count(*) AS links, (row_number() OVER ())::INTEGER AS id FROM arcs GROUP BY source;

CREATE OR REPLACE TABLE core AS
SELECT linking.id AS source, linked.id AS target
FROM arcs JOIN linkers linking ON linking.node = arcs.source JOIN linkers linked ON linked.node = arcs.target
ORDER BY 2;  -- each step then sums a node's arcs in one go

CREATE OR REPLACE TABLE mass AS SELECT id, links, 1::DOUBLE AS mass FROM linkers;
