-- Gives the live pages by the first product in their Server header, without its version, the commonest first.
SELECT coalesce(nullif(lower(regexp_extract(server, '^[^/ (]+')), ''), 'not stated') AS label, count(*) AS pages
FROM page_facts()
GROUP BY label
ORDER BY pages DESC, label;
