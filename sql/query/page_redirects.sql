-- Takes one crawl's `fetches`. Gives the URLs that have ever redirected to one of $targets.
SELECT DISTINCT url FROM fetches WHERE list_contains($targets, redirect_to) AND kind IN ('page', 'link');
