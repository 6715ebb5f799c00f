-- Gives the live pages at each number of links from a seed.
WITH counted AS (SELECT least(depth, 10) AS depth, count(*) AS pages FROM page_facts() GROUP BY ALL)
SELECT CASE depth WHEN 10 THEN '10 or more' ELSE depth::VARCHAR END AS label, pages FROM counted ORDER BY depth;
