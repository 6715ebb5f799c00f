-- Takes `judged`. Gives each reason for which captures are left out, with their number and one of their URLs.
SELECT reason, arg_min(url, (captured_at, url)) AS url, count(*) AS count FROM judged WHERE reason IS NOT NULL GROUP BY reason;
