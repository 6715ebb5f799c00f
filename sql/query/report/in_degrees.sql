-- Gives the live pages by how many other live pages link to them.
WITH degrees AS (SELECT target AS node, count(*) AS degree FROM page_links() GROUP BY target)
FROM degree_classes(degrees);
