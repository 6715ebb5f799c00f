-- Takes `changes` of the batches to apply. Gives `stale`: the pages whose earlier rows they end, as the view `pages` has it.
CREATE TABLE stale AS SELECT DISTINCT url AS key FROM changes WHERE change <> 'added';
