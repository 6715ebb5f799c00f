"""The stages of a batch: plain functions of a lake, which Airflow and `crawlhouse run` both call."""
