-- Gives each broken URL that is linked to, the most linked first, with the first 5 pages that hold such a link.
WITH broken AS (SELECT crawl, url AS target, cause FROM url_health() WHERE health = 'broken')
SELECT target, cause, count(*) AS links, min_by({url: source, anchor: anchor}, source, 5) AS holders
FROM current_links JOIN broken USING (crawl, target)
WHERE kind <> 'redirect'
GROUP BY crawl, target, cause
ORDER BY links DESC, target;
