-- Takes `targets`. Gives the pages and assets, numbered in the order in which their bodies are stored.
-- They come in the order of their claims to a name: a URL with no query or route first.
WITH placed AS (
    SELECT
        url, role = 'page' AS is_page, title, format, content_type, charset, coalesce(rendered, false) AS is_rendered,
        coalesce(newer[1], warc_filename) AS key,
        coalesce(newer[2]::BIGINT, warc_record_offset) AS start,
        coalesce(newer[3]::BIGINT, warc_record_length) AS length,
        if(newer IS NULL, NULL, warc_filename) AS older_key, warc_record_offset AS older_start, warc_record_length AS older_length
    FROM targets
    WHERE role <> 'redirect'
)
SELECT row_number() OVER (ORDER BY key, start, url) AS id, *
FROM placed
ORDER BY contains(url, '?') OR contains(url, '#'), url;
