# Airflow with Celery workers and an S3 lake. No secret has a default: `make .env` generates them.
#   make .env && docker compose up --build --scale worker=3
# `make cluster` runs these same commands, settings and health checks as processes, so each names its address.
name: crawlhouse

x-airflow: &airflow
  build: .
  init: true
  restart: unless-stopped
  environment: &settings
    AIRFLOW__CORE__EXECUTOR: CeleryExecutor
    AIRFLOW__CORE__AUTH_MANAGER: crawlhouse.orchestration.auth.CrawlsFabAuthManager
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?run make .env}
    AIRFLOW__CORE__HOSTNAME_CALLABLE: socket.gethostname
    AIRFLOW__CORE__LOAD_EXAMPLES: "False"
    AIRFLOW__API__SECRET_KEY: ${SESSION_KEY:?run make .env}
    AIRFLOW__API__ENABLE_SWAGGER_UI: "False"
    AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?run make .env}
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://airflow:${POSTGRES_PASSWORD:?run make .env}@postgres/airflow
    AIRFLOW__CELERY__RESULT_BACKEND: db+postgresql+psycopg://airflow:${POSTGRES_PASSWORD}@postgres/airflow
    AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run make .env}@redis:6379/0
    AIRFLOW__CELERY__WORKER_CONCURRENCY: ${TASKS_PER_WORKER:-2}
    # A dead worker's tasks are tried again after this many seconds. Airflow's default is 300.
    AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT: "60"
    AIRFLOW__SCHEDULER__ORPHANED_TASKS_CHECK_INTERVAL: "30"  # likewise, for those of a dead scheduler
    AIRFLOW__METRICS__STATSD_ON: ${STATSD_ON:-False}
    AIRFLOW__METRICS__STATSD_HOST: ${STATSD_HOST:-localhost}
    AIRFLOW__METRICS__STATSD_PORT: ${STATSD_PORT:-8125}
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_ACCESS_KEY_ID: crawlhouse
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run make .env}
    AWS_DEFAULT_REGION: us-east-1
    AWS_EC2_METADATA_DISABLED: "true"
    CRAWLHOUSE_LAKE: s3://crawlhouse/lake
    CRAWLHOUSE_CRAWLS: s3://crawlhouse/crawls
    CRAWLHOUSE_ALLOW_NETWORKS: ${CRAWLHOUSE_ALLOW_NETWORKS:-}
    CRAWLHOUSE_BROWSER: ${CRAWLHOUSE_BROWSER:-}
    CRAWLHOUSE_BROWSER_SANDBOX: ${CRAWLHOUSE_BROWSER_SANDBOX:-}
    CRAWLHOUSE_CHANNELS: ${CRAWLHOUSE_CHANNELS:-}
  volumes:
    - logs:/opt/airflow/logs
  depends_on:
    init: {condition: service_completed_successfully}

x-health: &health
  interval: 30s
  timeout: 30s
  retries: 5
  start_period: 60s

services:
  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, airflow]

  redis:
    image: redis:7.2
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    command: [redis-server, --bind, 0.0.0.0, --requirepass, "${REDIS_PASSWORD}"]
    healthcheck:
      <<: *health
      test: [CMD-SHELL, redis-cli -h 127.0.0.1 ping | grep -q PONG]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    environment:
      AWS_ACCESS_KEY_ID: crawlhouse
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY}
    # The filer asks for no credentials, so only the S3 gateway listens beyond the container's own loopback.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false
      -volume.max=0 -master.volumeSizeLimitMB=1024 -master.volumePreallocate=false
      -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    ports:
      - 127.0.0.1:8333:8333
    volumes:
      - lake:/data
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, http://127.0.0.1:8333/healthz]

  init:
    <<: *airflow
    restart: "no"
    environment:
      <<: *settings
      ADMIN_PASSWORD: ${ADMIN_PASSWORD:?run make .env}
    command:
      - sh
      - -ec
      - |
        python -c 'import boto3; s3 = boto3.resource("s3"); bucket = s3.Bucket("crawlhouse"); bucket.creation_date or bucket.create()'
        airflow db migrate
        airflow users create --username admin --password "$$ADMIN_PASSWORD" --role Admin \
          --firstname Local --lastname Admin --email admin@localhost
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
      s3: {condition: service_healthy}

  api-server:
    <<: *airflow
    command: [airflow, api-server, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8080/api/v2/version')"]

  scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --job-type, SchedulerJob, --local]

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob, --local]

  worker:
    <<: *airflow
    command: [airflow, celery, worker, --skip-serve-logs]
    depends_on:
      api-server: {condition: service_healthy}
    healthcheck:
      <<: *health
      test:
        - CMD-SHELL
        - celery --app airflow.providers.celery.executors.celery_executor.app inspect ping -d "celery@$$(hostname)"

volumes:
  postgres:
  lake:
  logs:
