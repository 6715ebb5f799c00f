-- Takes the purge_verdict of one rule, which is for $name. Gives an is_purged that asks Python only of the URLs that
-- hold the name, as all that the rule covers do.
SET VARIABLE target_name = $name;

CREATE OR REPLACE MACRO is_purged(name) AS
CASE WHEN contains(name, getvariable('target_name')) THEN purge_verdict(name) IS NOT NULL ELSE false END;
