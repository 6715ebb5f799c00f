-- Gives the live pages by the size of their response on the wire, with its headers.
WITH classes (least, below, label) AS (
    VALUES
        (0, 1e3, 'under 1 kB'), (1e3, 3e3, '1 to 3 kB'), (3e3, 1e4, '3 to 10 kB'), (1e4, 3e4, '10 to 30 kB'),
        (3e4, 1e5, '30 to 100 kB'), (1e5, 3e5, '100 to 300 kB'), (3e5, 1e6, '300 kB to 1 MB'), (1e6, 'inf'::DOUBLE, '1 MB or more')
),
sizes AS (SELECT bytes, count(*) AS pages FROM page_facts() GROUP BY bytes)
SELECT coalesce(label, 'unknown') AS label, sum(pages)::BIGINT AS pages
FROM sizes LEFT JOIN classes ON bytes >= least AND bytes < below
GROUP BY classes.label, least
ORDER BY least;
