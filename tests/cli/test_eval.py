import json
from pathlib import Path

import numpy as np
import pytest

from nearbit.cli.command import ExitCode
from nearbit.cli.quality import measure
from sketchcore.counter_hash import Stream
from sketchcore.model.fit import fit_model
from sketchcore.model.settings import ModelSettings
from tests.support import texts


def write(labels):
    rows = zip(texts.texts(len(labels)), labels, strict=True)
    Path("a.csv").write_text("text,topic\n" + "".join(f"{text},{label}\n" for text, label in rows))


def test_true_labels_score_high_and_unrelated_ones_at_chance(nearbit):
    def at_ten(labels):
        write(labels)
        quality = json.loads(nearbit("eval", "a.csv", "--label-field", "topic", "--json").stdout)
        assert (quality["queries"], quality["documents"]) == (120, 480)
        assert quality["chance"] == pytest.approx(1 / 6, abs=0.02)
        return quality["precision_at"][2]["search"], quality["precision_at"][2]["neighbors"]

    assert min(at_ten([n % texts.TOPICS for n in range(600)])) > 0.95
    assert at_ten([n // 100 for n in range(600)]) == pytest.approx((1 / 6, 1 / 6), abs=0.05)


def test_the_curve_is_that_of_brute_force():
    all_texts, labels, settings = np.array(texts.texts(200)), np.arange(200) % 4, ModelSettings(bits=32)
    quality = measure(all_texts.tolist(), labels.tolist(), settings)

    asked, stored = np.split(Stream(0).permutation(200), [40])
    bits = np.unpackbits(fit_model(all_texts[stored].tolist(), settings).codes(all_texts.tolist()), axis=1)
    distances, same = (bits[asked, None] != bits[stored]).sum(axis=2), labels[asked, None] == labels[stored]
    assert quality.curve[-1].recall == 1
    for point in quality.curve:
        ball = distances <= point.radius
        right, found = (ball & same).sum(axis=1), ball.sum(axis=1)
        expected = (right[found > 0] / found[found > 0]).mean(), (right / same.sum(axis=1)).mean(), found.mean()
        assert (point.precision, point.recall, point.hits) == pytest.approx(expected)


def test_it_suggests_a_radius_draws_and_says_what_it_left_out(nearbit):
    write(["", *(n % texts.TOPICS for n in range(1, 120))])
    Path("a.csv").write_text(Path("a.csv").read_text() + f"{texts.texts(2)[1]},1\n")
    result = nearbit("eval", "a.csv", "--label-field", "topic", "--plot", "curve.png")
    assert "suggested" in result.stdout
    assert "line 2: left out, as it has no label" in result.stderr
    assert "line 122: left out, as it repeats" in result.stderr
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")


def test_what_cannot_be_measured_is_refused(nearbit):
    write(["same"] * 30)
    assert "--label-field" in nearbit("eval", "a.csv", code=ExitCode.FAILED).stderr
    assert "with 1 label." in nearbit("eval", "a.csv", "--label-field", "topic", code=ExitCode.FAILED).stderr
    nearbit("eval", "a.csv", "--bits", 7, code=ExitCode.USAGE)
    nearbit("eval", "a.csv", "--plot", "a.csv", code=ExitCode.USAGE)
