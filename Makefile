# Every target sets up .venv by itself, from the pinned requirements.txt. It needs only make and Python 3.11 to 3.14.

IS_SUPPORTED := -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))'
PYTHON ?= $(shell for p in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$p $(IS_SUPPORTED) 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
INSTALLED := .venv/.installed

# Without bytecode, each command and each parser process would compile crawlhouse again as it starts.
unexport PYTHONDONTWRITEBYTECODE

# The recipes read these from the environment, so neither make nor the shell expands what is in them.
unexport URL
demo: export DEMO_URL := $(if $(filter command line,$(origin URL)),$(value URL))
up: export UP_PORT := $(if $(filter command line,$(origin PORT)),$(value PORT),8080)
cluster: export CLUSTER_S3 := $(if $(filter command line,$(origin S3)),$(value S3),seaweedfs)

.PHONY: help demo up cluster test lint docs lock install

help:
	@echo "make demo [URL=...]  Airflow crawls a built-in web, or a few pages of URL, and shows the result"
	@echo "make up [PORT=...]   Airflow's UI on loopback, until Ctrl-C"
	@echo "make cluster [S3=..] docker-compose.yaml as processes, on seaweedfs or minio: a crawl that loses a worker"
	@echo "make test            the tests"
	@echo "make lint            ruff and mypy"
	@echo "make docs            write the reference pages in docs/"
	@echo "make lock            pin pyproject.toml's dependencies in requirements.txt"
	@echo "make install         only set up .venv"

demo: $(INSTALLED)
	@exec $(BIN)/crawlhouse demo $${DEMO_URL:+-- "$$DEMO_URL"}

up: $(INSTALLED)
	@exec $(BIN)/crawlhouse up --port "$$UP_PORT"

cluster: $(INSTALLED)
	@exec $(BIN)/python -m benchmarks.cluster --s3 "$$CLUSTER_S3"

# Three workers suit two cores, as tests also wait: for a host's delay, for a timeout, or for Airflow.
test: $(INSTALLED)
	$(BIN)/pytest -q --numprocesses 3 --dist loadgroup --no-loadscope-reorder

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(INSTALLED)
	$(BIN)/python -m crawlhouse.cli.reference

lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-annotate \
		--custom-compile-command "make lock" --output-file requirements.txt pyproject.toml

install: $(INSTALLED)

$(INSTALLED): requirements.txt pyproject.toml | $(BIN)/uv
	@echo "Installing into .venv..."
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --requirement requirements.txt --editable .
	@$(BIN)/python -m compileall -q include
	@touch $@

$(BIN)/uv:
	@$(or $(PYTHON),false) $(IS_SUPPORTED) || \
		{ echo "crawlhouse needs Python 3.11 to 3.14. Name one with PYTHON=/path/to/python" >&2; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

# The secrets of docker-compose.yaml. Fernet wants its key in base64, and the others go into URLs.
.env:
	@umask 077; $(PYTHON) -c 'import base64, secrets; \
	print("FERNET_KEY=" + base64.urlsafe_b64encode(secrets.token_bytes(32)).decode()); \
	[print(f"{name}={secrets.token_hex(32)}") for name in \
	("SESSION_KEY", "JWT_SECRET", "POSTGRES_PASSWORD", "REDIS_PASSWORD", "S3_SECRET_KEY", "ADMIN_PASSWORD")]' > $@
