-- Takes the state. Gives new_urls and new_history: a tenth of its rows once more. A hundredth of the fetched URLs wait again.
CREATE VIEW new_urls AS
SELECT * EXCLUDE (crawl, version) REPLACE (CASE WHEN url_key % 100 = 0 THEN 'queued' ELSE state END AS state)
FROM state_urls WHERE url_key % 10 = 0;

CREATE VIEW new_history AS SELECT * EXCLUDE (crawl, version) FROM state_history WHERE url_key % 10 = 0;
