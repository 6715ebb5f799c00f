-- Takes judged_<table>, purged_records, state_urls and state_history. Gives what a purge would erase, and a few of the URLs.
FROM (SELECT count(*) AS live_pages FROM state_history WHERE live AND is_purged(url)),
(SELECT count(*) AS known_urls, min(url, 10) AS examples FROM state_urls WHERE is_purged(url)),
(SELECT count(*) AS documents FROM judged_documents WHERE is_erased),
(SELECT count(*) AS fetches FROM judged_fetches WHERE is_erased),
(SELECT count(*) AS raw_bodies FROM purged_records),
(SELECT count(*) AS links FROM judged_links WHERE is_erased);
