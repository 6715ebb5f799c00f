-- Gives the current links and their distinct targets by health and cause. `unchecked` is not `broken`: the crawl has
-- not asked for the target, and the cause is the setting or the rule that kept it from doing so.
WITH targets AS (SELECT target AS key, count(*) AS links FROM link_ends() WHERE kind <> 'redirect' GROUP BY key),
asked AS (SELECT hash(crawl, url) AS key, health, cause FROM url_health()),
unasked AS (SELECT hash(crawl, url) AS key, CASE state WHEN 'queued' THEN 'queued' ELSE reason END AS reason FROM urls)
SELECT
    coalesce(health, 'unchecked') AS health,
    CASE WHEN asked.health IS NULL THEN coalesce(reason, 'not queued') ELSE cause END AS cause,
    sum(links)::BIGINT AS links, count(*) AS targets
FROM targets LEFT JOIN asked USING (key) LEFT JOIN unasked USING (key)
GROUP BY 1, 2
ORDER BY links DESC, health, cause;
