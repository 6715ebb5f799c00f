-- Gives the 24 hosts with most links from and to other hosts, crawled or not, each with its links to the others.
WITH by_authority AS (
    SELECT split_part(source, '/', 3) AS source, split_part(target, '/', 3) AS target, count(*) AS links
    FROM current_links
    WHERE kind NOT IN ('canonical', 'alternate', 'feed', 'sitemap', 'entry', 'redirect') AND split_part(source, '/', 3) <> split_part(target, '/', 3)
    GROUP BY 1, 2
),
pairs AS MATERIALIZED (
    SELECT host_of('//' || source) AS source, host_of('//' || target) AS target, sum(links)::BIGINT AS links
    FROM by_authority WHERE host_of('//' || source) <> host_of('//' || target)
    GROUP BY 1, 2
),
ends AS (SELECT unnest([source, target]) AS host, links FROM pairs),
drawn AS MATERIALIZED (SELECT host, sum(links) AS weight FROM ends GROUP BY host ORDER BY weight DESC, host LIMIT 24),
among AS (
    SELECT source AS host, list({host: target, links: links} ORDER BY target) AS targets
    FROM pairs WHERE target IN (SELECT host FROM drawn) AND source IN (SELECT host FROM drawn)
    GROUP BY source
),
sizes AS (SELECT host, count(*) AS pages FROM page_facts() GROUP BY host)
SELECT host, coalesce(pages, 0) AS pages, coalesce(targets, []) AS targets
FROM drawn LEFT JOIN sizes USING (host) LEFT JOIN among USING (host)
ORDER BY weight DESC, host;
