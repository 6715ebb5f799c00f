"""An Airflow on loopback, for one machine. Only `prepare`, which runs as a child process, imports Airflow."""
