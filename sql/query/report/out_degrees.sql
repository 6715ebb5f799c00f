-- Gives the live pages by how many other live pages they link to.
WITH degrees AS (SELECT source AS node, count(*) AS degree FROM page_links() GROUP BY source)
FROM degree_classes(degrees);
