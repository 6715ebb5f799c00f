-- Takes `fetches`, state_assets, asset_uses and is_purged. Gives asset_heirs: the assets that purged pages had, each
-- with a live page that needs it too. With none, the asset is erased.
CREATE OR REPLACE VIEW asset_heirs AS
SELECT url, live_page AS heir
FROM state_assets LEFT JOIN asset_uses uses USING (url_key)
WHERE uses.url_key IS NOT NULL AND live_page IS NULL
    OR is_purged(page_url) OR url IN (SELECT url FROM fetches WHERE is_purged(page_url));
