-- Takes saved_seeds. Gives them as the state_seeds of $crawl, so that their budgets count before a run has read them.
DROP VIEW state_seeds;
CREATE TABLE state_seeds AS SELECT $crawl AS crawl, * FROM saved_seeds;
