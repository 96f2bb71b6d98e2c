import html
import logging
import re
import sys
from threading import Event
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import wherediff as wd
from wherediff.datasets.brains import phantom, write_cohort
from wherediff.plumbing import notebook
from wherediff.plumbing.runtime import progress
from wherediff.readers import read_sheet


def samples():
    x, y = (
        pd.DataFrame(rows, columns=['<b>"$\\x$', "b"]) for rows in np.random.default_rng(0).normal(size=(2, 300, 2))
    )
    y.iloc[:60, 0] += 6
    return x, y


def test_the_report_shows_inline_and_stays_in_its_frame(tmp_path):
    result = wd.compare(*samples(), n_resamples=99)
    result.report(tmp_path / "report.html")
    page = re.fullmatch(r'<iframe sandbox="allow-downloads" srcdoc="([^"<]*)"[^<]*></iframe>', result._repr_html_())[1]
    inline = html.unescape(page).replace('<base href="about:srcdoc">', "")
    assert inline == (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_figure_shows_the_regions_shares():
    result = wd.compare(*samples(), n_resamples=99)
    figure = result.plot()
    heights = [bar.get_height() for bar in figure.axes[1].patches]
    assert heights == pytest.approx(100 * result.shares[0].to_numpy())
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_every_kind_of_result_has_a_figure(tmp_path):
    rng = np.random.default_rng(0)
    write_cohort(tmp_path, phantom(24), "anisotropy")
    subjects = [rng.normal(size=(60, 2)) + 3 * (number % 3 == 0) for number in range(12)]
    results = [
        wd.compare(*rng.normal(size=(2, 50)), n_resamples=19),
        wd.compare(pd.concat(samples()).assign(arm=np.arange(600) // 100), group="arm", n_resamples=99),
        wd.compare_cohort(subjects, np.arange(12) % 3, n_references=10, n_resamples=99),
        wd.compare_images(*rng.integers(255, size=(2, 20, 20), dtype=np.uint8)),
        wd.compare_tensors(read_sheet(tmp_path / "sheet.csv", group="group")),
    ]
    assert [result.plot()._repr_png_()[1:4] for result in results] == [b"PNG"] * 5


@pytest.fixture
def shown(monkeypatch):
    """What a notebook is sent, and an event that is set once it has been sent the stage "Waiting"."""
    contents, waiting = [], Event()

    def update(content, raw):
        contents.append(content)
        if content == {"text/plain": "Waiting\N{HORIZONTAL ELLIPSIS}"}:
            waiting.set()

    display = SimpleNamespace(display=lambda *_, **__: SimpleNamespace(update=update))
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    monkeypatch.setitem(sys.modules, "IPython.display", display)
    monkeypatch.setattr(progress, "level", logging.WARNING)
    return contents, waiting


def test_one_long_stage_shows_and_is_then_cleared(shown, monkeypatch):
    monkeypatch.setattr(notebook, "_INTERVAL", 0.01)
    with notebook.showing_progress():
        progress.info("Waiting")
        assert shown[1].wait(60)
    assert shown[0][-1] == {"text/plain": ""}
    assert not progress.isEnabledFor(logging.INFO) and progress.propagate


def test_a_short_call_shows_nothing_and_logs_nothing(shown, monkeypatch):
    records = []
    monkeypatch.setattr(notebook, "_INTERVAL", 600)
    monkeypatch.setattr(logging.getLogger(), "handlers", [SimpleNamespace(level=0, handle=records.append)])
    wd.compare(*samples(), n_resamples=19)
    assert shown[0] == records == []
