-- Takes found_urls and shorter_paths. Gives the view new_urls, the batch's delta of that table. It is changed_urls, and in
-- place of any of those, requeued_urls, which is empty unless requeued_urls.sql replaces it.
CREATE VIEW changed_urls WITH (DEFER_BINDING) AS
FROM shorter_paths UNION ALL BY NAME FROM found_urls ANTI JOIN shorter_paths USING (url_key);

CREATE TABLE requeued_urls AS FROM found_urls WHERE false;

CREATE VIEW new_urls WITH (DEFER_BINDING) AS
FROM requeued_urls UNION ALL BY NAME FROM changed_urls ANTI JOIN requeued_urls USING (url_key);
