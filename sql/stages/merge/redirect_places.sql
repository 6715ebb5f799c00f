-- Takes `verdicts`, `redirecting` and history_by_host. Gives `answered`, the visits that got an answer, and
-- redirect_places: where their hosts send $min_pages live pages or more, and the logins to which they send any.
CREATE TABLE answered AS SELECT host_key, url_key, outcome FROM verdicts WHERE outcome IS NOT NULL AND state <> 'queued';

CREATE TABLE redirect_places AS
WITH earlier AS (
    SELECT host_key, url_key, redirected_at, redirects_to_login, redirect_key
    FROM history_by_host(answered) ANTI JOIN answered USING (url_key)
    WHERE live AND redirects > 0
)
SELECT host_key, redirect_key, bool_or(redirects_to_login) AS is_login, count(*) AS pages, min(redirected_at) AS since
FROM (FROM redirecting UNION ALL BY NAME FROM earlier)
GROUP BY ALL HAVING pages >= $min_pages OR is_login;
