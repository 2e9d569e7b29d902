import json
import subprocess
import sys
import threading

import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from audit.runtime import forks
from audit.runtime.fingerprint import libraries_in

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks.")

AUDITS = """
import json, os, sys
import audit

forked = []
os.register_at_fork(after_in_parent=lambda: forked.append("sklearn" in sys.modules))
options = dict(data="loans.csv", target="approved", model="mlp:steps=40", defense="cloak:steps=20")
results = [audit.run(**options, attack="membership:shadows=2", **own) for own in json.loads(sys.argv[1])]
print(json.dumps({
    "had_sklearn": forked,
    "loaded": sorted({"torch", "torch._dynamo", "sklearn", "matplotlib", "fairlearn"} & sys.modules.keys()),
    "figures": [[m.model_dump() for m in result.measurements] for result in results],
}))
"""

DYING = """
import os, pathlib, sys
from audit.runtime.forks import Forks

def work(deaths):
    log = pathlib.Path(f"tries{deaths}")
    log.write_text(tries := (log.read_text() if log.exists() else "") + "x")
    return os._exit(1) if len(tries) <= deaths else b"done"

forks = Forks(1)
for deaths in (2, 3):
    forks.start("key", lambda: work(deaths))
    print(forks.finished()[1])
"""


@pytest.fixture(autouse=True)
def _in_own_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def test_forks_and_the_cache_give_the_figures_of_one_process_and_the_cache_loads_no_learner(loans):
    loans[:500].to_csv("loans.csv", index=False)
    first, again = (
        json.loads(subprocess.check_output([sys.executable, "-c", AUDITS, json.dumps(runs)]))
        for runs in ([{"jobs": 2}, {"jobs": 1, "cache": False}], [{}])
    )
    assert first["had_sklearn"][:6] == [False] + [True] * 5  # it loads while the first fork trains
    assert first["figures"] == again["figures"] * 2
    assert first["loaded"] == ["sklearn", "torch"]
    assert again["loaded"] == []


def test_a_fork_that_dies_is_tried_three_times():
    survived, lost = subprocess.check_output([sys.executable, "-c", DYING], text=True).splitlines()
    assert survived == "b'done'"
    assert "died 3 times" in lost


def test_ctrl_c_stops_an_import_that_reports_it_as_another_error(monkeypatch, tmp_path):
    (tmp_path / "interrupted.py").write_text("raise ImportError from KeyboardInterrupt()")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(forks, "NEEDED_BY_MOST", ("only_an_alias", "interrupted"))
    with pytest.raises(KeyboardInterrupt):
        forks.Forks(1).finished()


def test_a_users_code_and_other_threads_rule_a_fork_out(monkeypatch):
    monkeypatch.setattr(forks, "THREADED", set())
    monkeypatch.setattr(threading, "enumerate", lambda: [threading.main_thread()])
    forest = RandomForestClassifier(2).fit([[0], [1]], [0, 1])
    assert forks.can_fork(libraries_in(forest))
    assert not forks.can_fork(libraries_in(make_pipeline(FunctionTransformer(lambda x: x), forest)))
    assert not forks.can_fork(libraries_in([forest, threading.Lock()]))
    monkeypatch.setattr(threading, "enumerate", lambda: [threading.main_thread(), threading.Thread()])
    assert not forks.can_fork(libraries_in(forest))
