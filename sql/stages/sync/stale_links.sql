-- Takes `fetches` and `changes` of the batches to apply. Gives `stale`: the sources whose earlier links they end, as the
-- view current_links has it.
CREATE TABLE stale AS
SELECT url AS key FROM fetches WHERE links_changed UNION SELECT url FROM changes WHERE change = 'removed';
