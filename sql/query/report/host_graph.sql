-- Gives the 24 hosts with most links from and to other hosts, crawled or not, each with its links to the others.
WITH crossings AS MATERIALIZED (
    SELECT linking.host_node AS source, linked.host_node AS target
    FROM link_ends() JOIN node_urls() linking ON linking.node = source JOIN node_urls() linked ON linked.node = target
    WHERE kind NOT IN ('canonical', 'alternate', 'feed', 'sitemap', 'entry', 'redirect') AND linking.host_node <> linked.host_node
),
ends AS (SELECT source AS host_node FROM crossings UNION ALL SELECT target FROM crossings),
weights AS (SELECT host_node, count(*) AS weight FROM ends GROUP BY host_node),
names AS (SELECT host_node, host_of(any_value(url)) AS host FROM node_urls() GROUP BY host_node),
drawn AS MATERIALIZED (FROM weights JOIN names USING (host_node) ORDER BY weight DESC, host LIMIT 24),
pairs AS (
    SELECT linking.host, linked.host AS target, count(*) AS links
    FROM crossings JOIN drawn linking ON linking.host_node = source JOIN drawn linked ON linked.host_node = crossings.target
    GROUP BY 1, 2
),
among AS (SELECT host, list({host: target, links: links} ORDER BY target) AS targets FROM pairs GROUP BY host),
sizes AS (SELECT host, count(*) AS pages FROM page_facts() GROUP BY host)
SELECT host, coalesce(pages, 0) AS pages, coalesce(targets, []) AS targets
FROM drawn LEFT JOIN sizes USING (host) LEFT JOIN among USING (host)
ORDER BY weight DESC, host;
