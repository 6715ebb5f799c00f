-- Gives the live pages by the encoding that they were read in, the commonest first.
SELECT coalesce(charset, 'none') AS label, count(*) AS pages
FROM page_facts()
GROUP BY label
ORDER BY pages DESC, label;
