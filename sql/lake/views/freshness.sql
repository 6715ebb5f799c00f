-- Takes the state's views and page_limits. Gives the view `freshness`, as it stands at $now.
SET VARIABLE freshness_at = $now::DOUBLE;

CREATE OR REPLACE VIEW freshness AS
WITH live_pages AS (
    SELECT
        crawl, host_key, change_rate, getvariable('freshness_at') - coalesce(observed_at, visited_at) AS age,
        held IS NULL AND (visited_at < if_before OR age > coalesce(seeds.max_interval, page_limits.max_interval)) AS is_overdue
    FROM state_history JOIN state_urls urls USING (crawl, host_key, url_key)
    LEFT JOIN state_revisits USING (crawl, host_key, url_key)
    LEFT JOIN page_limits USING (crawl)
    LEFT JOIN (SELECT crawl, url AS seed, max_interval FROM state_seeds) seeds USING (crawl, seed)
    WHERE live
),
host_rates AS (SELECT crawl, host_key, geomean(change_rate) AS host_rate FROM state_history WHERE live GROUP BY ALL),
crawl_rates AS (SELECT crawl, geomean(change_rate) AS crawl_rate FROM state_history WHERE live GROUP BY ALL)
SELECT
    crawl, host, count(*) AS pages,
    avg(exp(-coalesce(change_rate, host_rate, crawl_rate) * greatest(age, 0) / 86400)) AS freshness,
    count(*) FILTER (is_overdue) AS overdue,
    1 / any_value(host_rate) AS days_between_changes,
    to_timestamp(getvariable('freshness_at') - max(age)) AS oldest_visit
FROM live_pages
JOIN host_rates USING (crawl, host_key) JOIN crawl_rates USING (crawl) JOIN state_hosts USING (crawl, host_key)
GROUP BY crawl, host;
