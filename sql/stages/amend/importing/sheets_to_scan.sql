-- Takes `allowed`. Gives one capture for each different body of a style sheet that could go in as an asset.
FROM allowed
WHERE asset_reason IS NULL AND outcome = 'ok' AND (content_type = 'text/css' OR ends_with(split_part(url, '?', 1), '.css'))
QUALIFY row_number() OVER (PARTITION BY url_key, body_hash) = 1
ORDER BY file, start;
