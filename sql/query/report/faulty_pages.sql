-- Gives the live pages that have markup faults, those with most first.
SELECT url, markup_faults AS faults FROM page_facts() WHERE len(markup_faults) > 0 ORDER BY len(faults) DESC, depth, url;
