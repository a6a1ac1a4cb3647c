"""The public data sets beside the checkout, from their untouched files."""

import json
import shutil

import lightgbm
import numpy as np
import pandas
import pytest

NAMES = [
    "adult",
    "bank-marketing",
    "california-housing",
    "horse-colic",
    "letter",
    "lightgbm-binary",
    "lightgbm-lambdarank",
]


@pytest.mark.parametrize("name", NAMES)
def test_it_reaches_its_gate_with_the_same_bytes_on_every_mesh(cluster, shared, name):
    manifest = json.loads((shared / "data/manifest.json").read_text())
    entry = next(entry for entry in manifest if entry["name"] == name)
    # Under the workers' data root.
    shutil.copytree(shared / "data" / name, cluster.muster.folder / name)
    train, test = (cluster.muster.folder / entry[part] for part in ("train", "test"))
    ignore = [word for column in entry["ignore_columns"] for word in ("--ignore", column)]
    muster, model = cluster.muster, cluster.muster.folder / "m.txt"
    models = set()
    for mesh in ("1x1", "3x1", "2x2"):
        value = muster.json(
            *("train", train, "--valid", test, "--label", entry["label"], *ignore, "-o", model),
            *("--objective", entry["objective"], "-p", "eval_at=10", "-p", "metric_freq=100"),
            *("--mesh", mesh, *cluster.option),
        )["metrics"][entry["metric"]]
        models.add(model.read_bytes())
    assert len(models) == 1
    if entry["metric"] in ("rmse", "multi_logloss"):
        assert value <= entry["gate"]
    else:
        assert value >= entry["gate"]

    booster = lightgbm.Booster(model_file=model)
    lines = muster.run("predict", model, test).stdout.splitlines()
    ours = np.loadtxt(lines[1:], delimiter=",")
    np.testing.assert_allclose(ours, booster.predict(features_of(entry, test)), 1e-12, 1e-12)


def features_of(entry, path):
    """As LightGBM's Python package takes them: a data frame with text columns as categories."""
    if entry["format"] == "libsvm":
        return str(path)
    frame = pandas.read_csv(
        path,
        sep=entry["delimiter"],
        header=0 if entry["header"] else None,
        na_values=["?"],
        skipinitialspace=True,
    )
    frame = frame.drop(columns=[entry["label"], *entry["ignore_columns"]])
    return frame.astype(dict.fromkeys(entry["categorical_columns"], "category"))
