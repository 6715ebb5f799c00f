-- Gives the live pages by how many other live pages they link to, in classes that double in width.
WITH degrees AS (SELECT source AS node, count(*) AS degree FROM page_links() GROUP BY source),
classes AS (
    SELECT coalesce(1::BIGINT << floor(log2(degree))::INT, 0) AS least, count(*) AS pages
    FROM page_facts() LEFT JOIN degrees USING (node)
    GROUP BY ALL
)
SELECT CASE WHEN least < 2 THEN least::VARCHAR ELSE format('{:,} to {:,}', least, 2 * least - 1) END AS label, pages
FROM classes
ORDER BY least;
