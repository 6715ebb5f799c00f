-- Takes $pages and $warc. Gives made_<table>, a sound batch in which every checked column has values.
CREATE MACRO made_url(n) AS 'https://www.site' || n % 1000 || '.example/news/a-story-of-the-day-' || n;

CREATE TABLE pages AS
SELECT
    n, made_url(n) AS url, md5(url) AS page_id, md5(page_id) AS id, 'www.site' || n % 1000 || '.example' AS host,
    host[5:] AS site, n % 7 AS depth, to_timestamp(1.7e9 + n) AS fetched_at, $warc AS warc_filename,
    n AS warc_record_offset, 1 AS warc_record_length, n % 100 / 100 AS share
FROM range($pages) pages(n);

CREATE VIEW made_fetches AS
SELECT *, 'page' AS kind, 'ok' AS outcome, 200 AS status, 9000 + n AS bytes, 99 * share AS elapsed_ms, false AS revisit, true AS links_changed
FROM pages;

CREATE VIEW made_documents AS
SELECT
    *, made_url(0) AS seed, ['news'] AS tags, []::VARCHAR[] AS opt_outs, 'made up' AS extractor, repeat(id || ' ', 100) AS text,
    100 AS word_count, share AS language_confidence, share AS relevance, share AS bullet_line_share,
    share AS ellipsis_line_share, share AS alphabetic_word_share, share AS duplicate_line_share, share AS top_2gram_share,
    share AS top_3gram_share, share AS top_4gram_share, share AS top_word_share, share AS anchor_word_share
FROM pages;

-- Half of a page's links are its site's menu, and the others lead where no other link does.
CREATE VIEW made_links AS
SELECT
    url AS source, made_url(if(place < 20, n % 1000 + 1000 * place, 20000 + 40 * n + place)) AS target,
    'More on topic ' || place AS anchor, 'anchor' AS kind, false AS nofollow, fetched_at
FROM (SELECT *, unnest(range(40)) AS place FROM pages);

CREATE VIEW made_changes AS SELECT page_id, url, 'added' AS change, 'new' AS reason, id AS document_id FROM pages;
