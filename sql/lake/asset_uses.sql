-- Takes one crawl's state, and is_purged. Gives asset_uses: the key of each asset that a live page or a purged one
-- needs, through any style sheets and redirects, with one such page that is not purged.
CREATE VIEW asset_uses AS
WITH RECURSIVE pages AS MATERIALIZED (
    SELECT url, is_purged(url) AS is_gone, list_distinct(assets || version_assets) AS assets
    FROM state_page_assets
    WHERE is_gone OR url_key IN (SELECT url_key FROM state_history WHERE live)
),
needing AS MATERIALIZED (SELECT url_key, needs FROM state_assets WHERE len(needs) > 0),
reached AS (
    SELECT url_key, is_gone, min(url) AS page_url FROM (SELECT url, is_gone, unnest(assets) AS url_key FROM pages) GROUP BY ALL
    UNION
    SELECT unnest(needs), is_gone, page_url FROM reached JOIN needing USING (url_key)
)
SELECT url_key, min(page_url) FILTER (NOT is_gone) AS live_page FROM reached GROUP BY url_key;
