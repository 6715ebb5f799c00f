-- Takes `web`. Gives `visits`, the requests of batch $batch, and `found`, the URLs that it leaves unfetched.
CREATE OR REPLACE TABLE visits AS
WITH due AS (
    SELECT
        *, $is_revisit AS revisit, $opened_at + 600 * chance(n, 'time') AS began,
        CASE
            WHEN fate = 'error' THEN [404, 404, 404, 403, 500, 503, NULL][1 + n % 7]
            WHEN fate = 'redirect' THEN [301, 301, 302][1 + n % 3]
            WHEN $is_revisit AND fate = 'removed' THEN 410
            WHEN $is_revisit AND n % 50 <> 1 THEN 304
            ELSE 200
        END AS status,
        CASE WHEN fate = 'redirect' THEN CASE WHEN n % 10 = 0 THEN n + 1 ELSE n % getvariable('pages') END END AS next,
        CASE WHEN fate = 'live' AND n % 25 = 24 THEN n // 50 * 25 END AS original
    FROM web
    WHERE CASE
        WHEN $is_revisit THEN fate = 'removed' OR (fate = 'live' AND n % 25 = 1)
        ELSE first_batch = $batch AND fate NOT IN ('queued', 'outside')
    END
)
SELECT
    due.*, next.url AS redirect_to, original.url AS duplicate_of,
    CASE WHEN original.url IS NOT NULL THEN ['exact', 'near'][1 + due.n % 2] END AS duplicate_kind,
    CASE
        WHEN status IS NULL THEN 'timeout' WHEN status = 200 THEN 'ok' WHEN status = 304 THEN 'not_modified'
        WHEN status < 400 THEN 'redirect' WHEN status < 500 THEN 'client_error' ELSE 'server_error'
    END AS outcome,
    CASE WHEN due.n % 40 = 3 THEN 'pdf' ELSE 'html' END AS format,
    CASE format WHEN 'pdf' THEN 'application/pdf' ELSE 'text/html' END AS content_type,
    to_timestamp(began) AS fetched_at, md5(due.url) AS page_id
FROM due LEFT JOIN web next ON next.n = due.next LEFT JOIN web original ON original.n = due.original
ORDER BY began;

CREATE OR REPLACE TABLE found AS FROM web WHERE first_batch = $batch AND fate IN ('queued', 'outside');
