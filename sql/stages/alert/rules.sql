-- Takes `batches`. Gives each batch whose own definition had alerts, with their JSON.
SELECT batch, settings ->> 'alerts' AS rules FROM batches WHERE json_array_length(settings, 'alerts') > 0 ORDER BY batch;
