-- Gives the live pages by whether they are duplicates of another page, the commonest first.
SELECT coalesce(duplicate_kind || ' duplicate', 'original') AS label, count(*) AS pages
FROM page_facts()
GROUP BY label
ORDER BY pages DESC, label;
