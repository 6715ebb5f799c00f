-- Gives the live pages by what their body turned out to be, the commonest first.
SELECT coalesce(format, 'unknown') AS label, count(*) AS pages
FROM page_facts()
GROUP BY label
ORDER BY pages DESC, label;
