"""The name under which users' copies of the files in dags/ import the deployment's settings."""

from crawlhouse.config.deployment import Deployment

__all__ = ["Deployment"]
