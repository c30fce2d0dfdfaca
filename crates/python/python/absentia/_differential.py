"""Tests between groups of samples."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from . import _files, _frames, _native, _settings
from ._samples import MatrixFile, Samples
from ._settings import Path


def test(
    X: Any,
    design: Any = None,
    *,
    group: str | None = None,
    batch: str | None = None,
    covariate: str | Sequence[str] = (),
    reference: Any = None,
    contrast: Sequence[Any] = (),
    normalise: Literal["auto", "none"] = "auto",
    log: Literal["auto", "always", "never"] = "auto",
    report: Path | None = None,
    n_jobs: int | None = None,
) -> Any:
    """Finds the features that differ between groups, and returns the table of `matrix test`.

    The table has a row for each feature in each contrast. It is a frame if `X` or `design` is one,
    and otherwise a dictionary of arrays. A pandas frame has the summary in `attrs["summary"]`.

    Args:
        X: the measurements with their gaps unfilled, and samples in rows: an array, a frame, or
            what `read_matrix` returns. Or the path of a file that `read_matrix` needs no options for.
        design: a path, a frame or a dictionary of columns, with a row for each sample to use; or
            just each sample's group. Samples are matched by name if `X` has names, and otherwise
            by position. It may be left out if `read_matrix` was given one.
        group, batch, covariate: columns of the design. The first two are found by their usual names.
        reference: the group against which each other one is tested.
        contrast: a pair of groups `(B, A)` to test instead, or a list of pairs.
        normalise: `"none"` for a table that is normalised already.
        log: whether to take logarithms first.
        report: where to write an HTML page with figures.
        n_jobs: the number of threads; every core by default.
    """
    given = {"group": group, "batch": batch, "covariate": covariate, "reference": reference}
    given |= {"contrast": contrast, "normalise": normalise, "log": log}
    shown = [
        f"{name}={value!r}" for name, value in given.items() if value not in (None, (), "auto")
    ]
    if report is not None and not os.fspath(report).lower().endswith((".html", ".htm")):
        raise ValueError(f"the report's name must end in .html, not {os.fspath(report)!r}")
    name = "the table"
    if isinstance(X, str | os.PathLike):
        name, X = os.path.basename(X), _files.read_matrix(X, design=_sheet(design), group=group)
    samples, threads = Samples(X), _settings.threads(n_jobs)
    pairs = [contrast] if len(contrast) and not isinstance(contrast[0], list | tuple) else contrast
    if any(isinstance(pair, str) or len(pair) != 2 for pair in pairs):
        raise ValueError(f"a contrast is a pair of groups (B, A), not {contrast!r}")
    call = f"absentia.test({', '.join(['X', 'design', *shown])})"
    options = {
        "reference": None if reference is None else str(reference),
        "contrasts": [(str(b), str(a)) for b, a in pairs],
        "normalise": normalise,
        "log": samples.log_mode(log),
        "genes": X.genes if isinstance(X, MatrixFile) else None,
        "report": None if report is None else (report, name, call),
        "threads": threads,
    }
    features = samples.features or list(map(str, samples.columns or range(samples.values.shape[1])))
    names = samples.sample_labels() or list(map(str, range(len(samples.values))))
    spec = _spec(samples, names, design, group, batch, covariate)
    table = _native.Table(samples.values, features, names, threads)
    columns, summary = _native.test(table, spec, options)
    _files._warn(summary)
    library = samples.library or _frames.library(design)
    result = _frames.table(columns, library)
    if library == "pandas":
        result.attrs["summary"] = summary
    return result


# Or pytest would collect it from any test module that imports it.
test.__test__ = False  # type: ignore[attr-defined]


def _sheet(design: Any) -> Any:
    """`design` if it is a table, and None if it only lists the groups."""
    is_table = isinstance(design, str | os.PathLike | Mapping) or _frames.is_frame(design)
    return design if is_table else None


def _spec(
    samples: Samples,
    names: list[str],
    design: Any,
    group: str | None,
    batch: str | None,
    covariate: str | Sequence[str],
) -> dict[str, Any]:
    """The design as the native module takes it, with a column of the samples' `names`."""
    if design is None:
        if samples.design_spec is None:
            raise ValueError("a test needs a design that gives each sample's group")
        asked = _files.design_spec({}, group, batch, covariate)
        return samples.design_spec | {
            key: asked[key] for key in ("group", "batch", "covariates") if asked[key]
        }
    if isinstance(design, str | os.PathLike):
        return _files.design_spec(design, group, batch, covariate)
    named = samples.sample_labels() is not None
    if _sheet(design) is None:
        is_series = _frames.library(design) == "pandas"
        named = named and is_series and type(design.index).__name__ != "RangeIndex"
        design = design.to_frame("group").rename_axis("sample") if named else {"group": design}
    columns = _frames.text_columns(design)
    if not named:
        if (rows := len(next(iter(columns.values()), ()))) != len(names):
            raise ValueError(f"X has {len(names)} samples in its rows, but the design has {rows}")
        columns = {"sample": names} | {key: own for key, own in columns.items() if key != "sample"}
    return _files.design_spec(columns, group, batch, covariate)
