"""Great Expectations, loaded once a process: quietly, and without the parts that the quality gate never uses."""

from __future__ import annotations

import gc
import importlib
import logging
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

from crawlhouse.errors import UserError
from crawlhouse.stages.check.findings import EXAMPLES

if TYPE_CHECKING:
    import pandas as pd

_UNUSED = ("scipy.stats", "altair")  # for distribution tests and charts
_EXPLAINED = {"result_format": "SUMMARY", "partial_unexpected_count": EXAMPLES}
_LOCK = threading.Lock()  # the library keeps its context, and the frame in it, in a global


@dataclass(frozen=True)
class Verdict:
    """The result of one expectation."""

    passed: bool
    raised: str | None
    judged: int  # rows, less any nulls that the expectation skips
    unexpected: int
    unexpected_rows: list[int]  # the first few
    observed: object


def validate(
    name: str, frame: pd.DataFrame, suite: Sequence[tuple[str, Mapping[str, Any]]], *, explain: bool = True
) -> list[Verdict]:
    """Run a suite of (type, arguments) on a frame, and give the verdicts in the same order.

    Without `explain`, which takes longer, a verdict says only whether it passed.
    """
    with _LOCK, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        gx, source = _load()
        expectations = [_expectation(gx, kind, arguments, place) for place, (kind, arguments) in enumerate(suite)]
        with _shortcuts(gx):
            report = source.get_batch({"dataframe": frame}).validate(
                gx.ExpectationSuite(name, expectations), result_format=_EXPLAINED if explain else "BOOLEAN_ONLY"
            )
    results = {result.expectation_config.meta["place"]: result for result in report.results}
    return [_verdict(results[place]) for place in range(len(suite))]


def preload() -> None:
    """Imports Great Expectations ahead of its use, since that takes seconds."""
    with _LOCK:
        _load()


def _expectation(gx: Any, kind: str, arguments: Mapping[str, Any], place: int) -> Any:
    try:
        return getattr(gx.expectations, kind.title().replace("_", ""))(**arguments, meta={"place": place})
    except (ValueError, gx.exceptions.GreatExpectationsError) as error:
        raise UserError(f"Great Expectations refuses {kind} in `quality.expectations`: {error}") from None


@contextmanager
def _shortcuts(gx: Any) -> Iterator[None]:
    """Within the block, the library leaves out costs that change no result.

    Most of a small validation goes on turning each expectation into its configuration and back, about 100 times, and
    on working out the same metrics' ids. A quarter of a large one goes on hashing the frame, for an unused fingerprint.
    """
    expectation, configuration = (
        gx.expectations.Expectation,
        gx.expectations.expectation_configuration.ExpectationConfiguration,
    )
    arguments = gx.core.id_dict.IDDict
    replacements = [
        (expectation, "configuration", property(_once_for_each(expectation.configuration.fget, id))),
        (configuration, "to_domain_obj", _once_for_each(configuration.to_domain_obj, id)),
        (arguments, "to_id", _once_for_each(arguments.to_id, lambda each: (type(each), repr(each)))),
        (gx.execution_engine.pandas_execution_engine, "HASH_THRESHOLD", 0),
    ]
    with ExitStack() as originals:
        for owner, name, replacement in replacements:
            originals.callback(setattr, owner, name, vars(owner)[name])
            setattr(owner, name, replacement)
        yield


def _once_for_each(method: Callable[..., Any], identify: Callable[[Any], object]) -> Callable[..., Any]:
    """Remembers what a method gives when it is called without arguments."""
    known: dict[object, tuple[Any, Any]] = {}  # with the object itself, so that no other gets its id

    def remembering(self: Any, *arguments: Any, **options: Any) -> Any:
        if arguments or options:
            return method(self, *arguments, **options)
        if (key := identify(self)) not in known:
            known[key] = self, method(self)
        return known[key][1]

    return remembering


def _verdict(result: Any) -> Verdict:
    info, found = result.exception_info or {}, result.result
    reports = [info] if "raised_exception" in info else info.values()  # one report, or one for each metric
    raised = next((str(each["exception_message"]) for each in reports if each["raised_exception"]), None)
    return Verdict(
        passed=bool(result.success) and raised is None,
        raised=raised,
        judged=found.get("element_count", 0) - (found.get("missing_count") or 0),
        unexpected=found.get("unexpected_count") or 0,
        unexpected_rows=found.get("partial_unexpected_index_list") or [],
        observed=found.get("observed_value"),
    )


@cache
def _load() -> tuple[Any, Any]:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"  # read as the library is imported
    with _gc_paused(), _lazy_imports(_UNUSED), _hidden("sqlalchemy"):
        import great_expectations as gx
        from great_expectations.data_context.types.base import (
            DataContextConfig,
            InMemoryStoreBackendDefaults,
            ProgressBarsConfig,
        )

        logging.getLogger("great_expectations").setLevel(logging.ERROR)
        stores = InMemoryStoreBackendDefaults(init_temp_docs_sites=False)  # or else it makes a temporary folder
        context = gx.get_context(DataContextConfig(store_backend_defaults=stores), mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("staged").add_dataframe_asset("table")
    return gx, asset.add_batch_definition_whole_dataframe("batch")


@contextmanager
def _gc_paused() -> Iterator[None]:
    """The import makes a great many objects that live for good, and looking for garbage among them is wasted."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()


@contextmanager
def _hidden(name: str) -> Iterator[None]:
    """Within the block, an optional package that is not in use yet seems not to be installed."""
    is_hidden = sys.modules.setdefault(name, None) is None  # type: ignore[arg-type]
    try:
        yield
    finally:
        if is_hidden:
            del sys.modules[name]


class _LazyModule(ModuleType):
    """Imports the real module when something of it is first used."""

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        self.withdraw()
        return getattr(importlib.import_module(self.__name__), attribute)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


@contextmanager
def _lazy_imports(names: Sequence[str]) -> Iterator[None]:
    """Within the block, these modules are imported lazily. `LazyLoader` would load on an `import` statement."""
    lazy_modules = {name: _LazyModule(name) for name in names if name not in sys.modules}
    sys.modules.update(lazy_modules)
    try:
        yield
    finally:
        for lazy_module in lazy_modules.values():
            lazy_module.withdraw()
