"""How a task fails: at once or with retries, and with a reason that the console can show to any reader."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from airflow.sdk import get_current_context
from airflow.sdk._shared.secrets_masker import redact
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException, AirflowTaskTimeout

from crawlhouse.errors import CrawlhouseError, Quarantined, Superseded, UserError
from crawlhouse.orchestration.names import FAILURE_KEY, QUARANTINED
from crawlhouse.urls import mask_credentials

_MAX_REASON_LENGTH = 2000


@contextmanager
def terminal_errors() -> Iterator[None]:
    """Fails the task at once where trying again cannot help. Any other error is left to Airflow's retries."""
    try:
        yield
    except AirflowSkipException:
        raise
    except (Exception, AirflowTaskTimeout) as error:
        with suppress(Exception):  # the task's own error matters more
            get_current_context()["ti"].xcom_push(FAILURE_KEY, reason_for(error))
        if isinstance(error, UserError | Quarantined | Superseded):
            raise AirflowFailException(str(error)) from None
        raise


def reason_for(error: BaseException) -> str:
    """Only our own messages are repeated, with secrets masked. A library's message may hold anything."""
    if isinstance(error, Quarantined):
        return QUARANTINED
    if isinstance(error, AirflowTaskTimeout):
        return "A task took longer than `airflow.task_timeout` allows."
    if isinstance(error, CrawlhouseError):
        return mask_credentials(str(redact(str(error))))[:_MAX_REASON_LENGTH]
    return f"A task met an unexpected error ({type(error).__name__}). Its log in Airflow has the details."
