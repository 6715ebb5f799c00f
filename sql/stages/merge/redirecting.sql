-- Takes `verdicts`. Gives `redirecting`: the batch's live pages that redirect, with where to. Also gives the view
-- held_back, which has no rows unless diversions.sql, field_collapses.sql or notices.sql replaces its empty table.
CREATE TABLE redirecting AS
SELECT
    host_key, url_key, redirecting_since AS redirected_at,
    looks_like_login(redirect_to) AS redirects_to_login,
    -- A query that holds the way back differs for each page, although the place is the same.
    key_of(if(
        redirects_to_login OR regexp_matches(redirect_to, '\?.*(/|%2F)'), split_part(redirect_to, '?', 1), redirect_to
    )) AS redirect_key
FROM verdicts WHERE redirects_in_a_row IS NOT NULL;

CREATE TABLE diversions (host_key UBIGINT, redirect_key UBIGINT, is_login BOOLEAN);
CREATE TABLE emptied_pages (host_key UBIGINT, url_key UBIGINT, field VARCHAR);
CREATE TABLE notice_pages (host_key UBIGINT, url_key UBIGINT, notice VARCHAR);

CREATE VIEW held_back WITH (DEFER_BINDING) AS
FROM notice_pages
UNION ALL
SELECT host_key, url_key, NULL FROM redirecting SEMI JOIN diversions USING (host_key, redirect_key)
UNION ALL
SELECT host_key, url_key, NULL FROM emptied_pages;
