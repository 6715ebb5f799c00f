-- Gives the live pages by the language of their text, the commonest first.
SELECT coalesce(language, 'unknown') AS label, count(*) AS pages
FROM page_facts()
GROUP BY label
ORDER BY pages DESC, label;
