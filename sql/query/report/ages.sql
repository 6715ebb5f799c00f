-- Gives the live pages by their age when they were fetched, going by the date of publication that they state.
WITH classes (least, below, label) AS (
    VALUES
        (0, 7, 'under a week'), (7, 31, 'a week to a month'), (31, 365, 'a month to a year'), (365, 1095, '1 to 3 years'),
        (1095, 3652, '3 to 10 years'), (3652, 'inf'::DOUBLE, '10 years or more')
),
ages AS (SELECT floor((epoch(fetched_at) - epoch(published_at)) / 86400) AS days, count(*) AS pages FROM page_facts() GROUP BY days)
SELECT coalesce(label, 'no date') AS label, sum(pages)::BIGINT AS pages
FROM ages LEFT JOIN classes ON days IS NOT NULL AND greatest(days, 0) >= least AND days < below
GROUP BY classes.label, least
ORDER BY least;
