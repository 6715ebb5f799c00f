-- Gives the links between live pages, which are numbered from 0. A page that is in no row has no link in or out.
WITH numbers AS MATERIALIZED (SELECT node, (row_number() OVER () - 1)::INT AS number FROM page_facts())
SELECT sources.number AS source, targets.number AS target
FROM page_links() JOIN numbers sources ON sources.node = source JOIN numbers targets ON targets.node = target;
