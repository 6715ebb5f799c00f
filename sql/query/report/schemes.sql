-- Gives the live pages by whether they came over HTTPS, the commonest first.
SELECT CASE WHEN starts_with(url, 'https:') THEN 'HTTPS' ELSE 'HTTP' END AS label, count(*) AS pages
FROM page_facts()
GROUP BY label
ORDER BY pages DESC, label;
