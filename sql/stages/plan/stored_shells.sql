-- Takes `pages` and the function render_mode. Gives due_pages: those that were stored empty, and whose host is now
-- rendered. Otherwise they would stay empty until a revisit.
CREATE OR REPLACE TABLE due_pages AS
SELECT key_of(url) AS url_key FROM (SELECT url, host FROM pages WHERE is_shell AND rendered IS NOT TRUE)
WHERE render_mode(host) <> 'never';
