-- Takes given_seeds. Gives the view `seeds`: the enabled ones, with $stay_on and $max_depth where they have none.
SET VARIABLE stay_on = $stay_on::VARCHAR;
SET VARIABLE max_depth = $max_depth::BIGINT;

CREATE VIEW seeds AS
SELECT
    seed_key AS url_key, url, priority, place,
    coalesce(stay_on, getvariable('stay_on')) AS stay_on, coalesce(max_depth, getvariable('max_depth')) AS max_depth
FROM given_seeds WHERE enabled;
