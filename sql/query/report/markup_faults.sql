-- Gives each markup fault with the number of live pages that have it, and the 3 of them that are nearest to a seed.
WITH found AS (SELECT url, depth, unnest(markup_faults) AS fault FROM page_facts())
SELECT fault, count(*) AS pages, min_by(url, (depth, url), 3) AS examples FROM found GROUP BY fault ORDER BY pages DESC, fault;
