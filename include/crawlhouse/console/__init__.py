"""The crawl console, an Airflow plugin. Start reading at `app`."""
