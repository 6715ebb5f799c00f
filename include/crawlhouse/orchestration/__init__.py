"""The Airflow front: the DAGs, an Airflow to run them on one machine, and the demo."""
