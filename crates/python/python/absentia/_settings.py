"""Checks of the arguments that both models take."""

import inspect
import os
from numbers import Integral, Real
from typing import Any

import numpy as np

Path = str | os.PathLike[str]
Seed = int | np.random.RandomState | np.random.Generator | None


def count(name: str, value: Any) -> int:
    """`value` as a whole number from 0 up."""
    whole = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    if not whole or not 0 <= value < 2**64:
        raise ValueError(f"{name} must be a whole number from 0 up, not {value!r}")
    return int(value)


def number(name: str, value: Any) -> float:
    if isinstance(value, Real):
        return float(value)
    raise ValueError(f"{name} must be a number, not {value!r}")


def seed(random_state: Seed) -> int:
    """None is seed 0, as on the command line."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8), "little")
    return 0 if random_state is None else count("random_state", random_state)


def threads(n_jobs: int | None) -> int:
    """0 stands for every core. As in joblib, -1 is every core and -2 all but one."""
    if n_jobs is None or n_jobs == -1:
        return 0
    if isinstance(n_jobs, int) and n_jobs < 0:
        return max(1, (os.cpu_count() or 1) + 1 + n_jobs)
    return count("n_jobs", n_jobs)


def settings(model: Any, *, words: tuple[str, ...], counts: tuple[str, ...]) -> dict[str, Any]:
    """The settings of `model` as the native module takes them."""
    found: dict[str, Any] = {name: str(getattr(model, name)) for name in words}
    for name in counts:
        value = getattr(model, name)
        found[name] = None if value is None else count(name, value)
    found["tol"] = None if model.tol is None else number("tol", model.tol)
    return found | {"seed": seed(model.random_state), "threads": threads(model.n_jobs)}


class Parameters:
    """The part of scikit-learn's protocol that `clone` and parameter searches need."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments of the constructor, as they stand now."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Any:
        """Changes settings for the next fit."""
        if unknown := params.keys() - self.get_params().keys():
            raise ValueError(f"{type(self).__name__} has no setting {min(unknown)!r}")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if value != defaults[name].default
        )
        return f"{type(self).__name__}({', '.join(changed)})"
