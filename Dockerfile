# One image for every Airflow component in docker-compose.yaml.
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends chromium-headless-shell ghostscript \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 50000 airflow \
    && install --directory --owner airflow /opt/airflow /opt/airflow/logs

WORKDIR /opt/crawlhouse
COPY pyproject.toml requirements.txt README.md ./
COPY dags dags
COPY include include
COPY plugins plugins
COPY sql sql
RUN pip install --no-cache-dir --constraint requirements.txt ".[airflow,celery,delta,render]"

USER airflow
WORKDIR /opt/airflow
ENV AIRFLOW_HOME=/opt/airflow \
    AIRFLOW__CORE__DAGS_FOLDER=/opt/crawlhouse/dags \
    AIRFLOW__CORE__PLUGINS_FOLDER=/opt/crawlhouse/plugins
