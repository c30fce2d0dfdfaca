"""How the package behaves towards the interpreter. Each test has an interpreter of its own."""

import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and fork")


def output(script, **options):
    run = [sys.executable, "-c", textwrap.dedent(script)]
    return subprocess.run(
        run, check=True, timeout=120, stdout=subprocess.PIPE, text=True, **options
    ).stdout


@posix
@pytest.mark.parametrize(
    "fit",
    [
        "Recommender('mar', classes=5, max_iter=100_000, tol=0).fit(random.integers(1, 300, (200_000, 3)))",
        "Imputer(max_iter=100_000, tol=0).fit(random.normal(size=(60, 3000)))",
    ],
)
def test_another_thread_runs_during_a_fit_and_its_ctrl_c_stops_it(fit):
    script = f"""
        import os, signal, threading, numpy as np
        from absentia import Imputer, Recommender
        random = np.random.default_rng(0)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {fit}
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert output(script) == "interrupted\n"


@posix
def test_a_forked_child_can_work():
    script = """
        import os, absentia
        def work():
            print(len(absentia.Recommender("mf").fit(([1, 2], [1, 2], [1, 5])).recommend()["item"]), flush=True)
        work()
        if os.fork() == 0:
            work()
            os._exit(0)
        os.wait()
    """
    assert output(script) == "2\n2\n"


def test_numpy_is_the_only_dependency():
    script = """
        import sys
        sys.modules.update(sklearn=None, pandas=None, polars=None, scipy=None)
        from absentia import Imputer
        imputer = Imputer("row-mean")
        print(imputer, imputer.fit_transform([[1], [float("nan")], [3]]).ravel())
    """
    assert output(script) == "Imputer(method='row-mean') [1. 2. 3.]\n"


@pytest.mark.parametrize(
    "page",
    ["guides/fill", "guides/changes", "guides/recommend", "guides/averages", "reference/python"],
)
def test_the_examples_of_the_manual(page, tmp_path):
    """A page's blocks run in order, in a copy of examples/."""
    root = Path(__file__).parents[3]
    text = (root / "docs" / f"{page}.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert blocks
    output("\n".join(blocks), cwd=shutil.copytree(root / "examples", tmp_path / "examples"))
