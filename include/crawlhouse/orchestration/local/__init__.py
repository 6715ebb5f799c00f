"""An Airflow on loopback, for one machine. Only the child processes `prepare` and `preloading` import Airflow."""
