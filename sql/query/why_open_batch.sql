-- Takes open_visits, those that the open batch has saved so far. Gives its last `visit` of $url, and a page that leads there.
SELECT
    arg_max({fetched_at: to_timestamp(began), reason: reason, outcome: outcome, status: status, error: error, redirect_to: redirect_to}, began)
        FILTER (lead.url = $url) AS visit,
    arg_min(lead.url, began) FILTER (redirect_to = $url OR list_contains(targets, $url)) AS referrer
FROM open_visits;
