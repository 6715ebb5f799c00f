"""The Airflow integration: the DAGs, a local Airflow to run them, and the demo."""
