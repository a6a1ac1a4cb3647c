"""Data files, model files and predictions, checked against LightGBM and pyarrow."""

import bz2
import datetime
import decimal
import gzip

import lightgbm
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

NAMES = ["speed, [m/s]", 'size "größe"', "a=b", "a b", "a_b"]
ROWS = 600


def write_csv(path, columns, header=True, end="\n"):
    def quoted(name):
        return '"' + name.replace('"', '""') + '"'

    lines = [",".join(map(quoted, columns))] if header else []
    for row in zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True):
        lines.append(",".join("" if cell != cell else str(cell) for cell in row))
    path.write_text("".join(line + end for line in lines))


def fit(muster, data, *options, objective="binary", label="y"):
    """Trains the model `m.txt`, and returns its text."""
    task = "--label", label, "--objective", objective
    muster.run("train", data, *task, "-o", "m.txt", "-p", "num_iterations=8", *options)
    return (muster.folder / "m.txt").read_text()


def predict(muster, *data):
    header, *lines = muster.run("predict", "m.txt", *data).stdout.splitlines()
    assert header == "prediction"
    return [float(line) for line in lines]


def thresholds(model):
    lines = [line for line in model.splitlines() if line.startswith("threshold=")]
    return {float(value) for line in lines for value in line.partition("=")[2].split()}


@pytest.fixture
def features():
    """Columns with missing values, and a last row that has nothing else."""
    random = np.random.default_rng(0)
    values = random.normal(size=(len(NAMES), ROWS)).round(3)
    values[random.random(values.shape) < 0.1] = np.nan
    values[:, -1] = np.nan
    return dict(zip(NAMES, values, strict=True))


@pytest.fixture
def table(features, tmp_path):
    """A label and the features, also saved as `t.csv`."""
    labels = np.where(np.nansum(list(features.values()), axis=0) > 0, "yes", "no")
    write_csv(tmp_path / "t.csv", {"y": labels} | features)
    return {"y": labels} | features


@pytest.mark.parametrize("options", [(), ("-p", "min_gain_to_split=1e9")])
def test_lightgbm_predicts_the_same(muster, table, features, options):
    fit(muster, "t.csv", *options)
    booster = lightgbm.Booster(model_file=muster.folder / "m.txt")
    rows = np.column_stack(list(features.values()))
    assert predict(muster, "t.csv") == pytest.approx(booster.predict(rows), abs=1e-12)
    scores = booster.predict(rows, raw_score=True)
    contributions = booster.predict(rows, pred_contrib=True)
    assert contributions.sum(axis=1) == pytest.approx(scores, abs=1e-12)
    assert contributions[0, -1] == pytest.approx(scores.mean(), abs=1e-12)
    assert len(set(booster.dump_model()["feature_names"])) == len(NAMES)


@pytest.mark.parametrize("max_bin", [7, 256])
@pytest.mark.parametrize("kind", ["heavy values", "mostly zero", "missing"])
def test_bins_are_lightgbms(muster, kind, max_bin):
    random = np.random.default_rng(max_bin)
    normal, chance = random.normal(size=2000), random.random(2000)
    values = {
        "heavy values": (random.standard_cauchy(2000) * 30).round(),
        "mostly zero": np.where(chance < 0.7, 0, normal),
        "missing": np.where(chance < 0.3, np.nan, (normal + 1).round(2)),
    }[kind]
    # With ranks for labels, one large tree splits at every bound.
    labels = np.nan_to_num(values, nan=-1e9).argsort().argsort()
    write_csv(muster.folder / "t.csv", {"x": values, "y": labels})
    params = {"max_bin": max_bin, "num_leaves": 300, "min_data_in_leaf": 1, "num_iterations": 1}
    options = [f"--param={name}={value}" for name, value in params.items()]
    task = "--label", "y", "--objective", "regression"
    muster.run("train", "t.csv", *task, "-o", "m.txt", *options)
    theirs = lightgbm.train(params | {"verbose": -1}, lightgbm.Dataset(values[:, None], labels))
    ours = (muster.folder / "m.txt").read_text()
    assert thresholds(ours) - {np.inf} == thresholds(theirs.model_to_string()) - {np.inf}


def test_parquet_gives_the_model_that_csv_does(muster, table):
    count = np.arange(ROWS)
    table |= {
        "flag": count % 3 == 0,
        "small": (count % 200 - 100).astype(np.int8),
        "unsigned": (count * 7_000_000).astype(np.uint32),
        "long": count + 2**40,
        "single": (count / 7).astype(np.float32),
    }
    write_csv(muster.folder / "t.csv", table)
    sampled = "-p", "bin_construct_sample_cnt=250"
    expected = fit(muster, "t.csv", *sampled)

    arrays = {name: pa.array(column, mask=column != column) for name, column in table.items()}
    arrays |= {"y": arrays["y"].dictionary_encode(), "__index_level_0__": pa.array(count)}
    parts = muster.folder / "parts"
    parts.mkdir()
    (parts / "_SUCCESS").touch()
    whole = pa.table(arrays).drop_columns("__index_level_0__")
    pq.write_table(whole[:350], parts / "0", row_group_size=150, data_page_size=64)
    pq.write_table(whole[:0], parts / "1")
    pq.write_table(pa.table(arrays)[350:], parts / "2", compression="zstd")
    assert fit(muster, "parts", "--workers", 3, *sampled) == expected
    assert predict(muster, "parts") == predict(muster, "t.csv")


@pytest.mark.parametrize("old_timestamps", [False, True])
def test_parquet_types_give_the_model_that_their_text_does(muster, old_timestamps):
    counts = np.random.default_rng(1).integers(-30, 30, size=(10, ROWS)).tolist()
    start = datetime.datetime(1970, 1, 5, 12)
    types = {
        "word": (pa.string(), lambda n: f"w{n % 7}"),
        "coded": (pa.dictionary(pa.int8(), pa.string()), lambda n: ["é", "007", "b"][n % 3]),
        "price": (pa.decimal128(9, 2), lambda n: decimal.Decimal(n * 37) / 100),
        "wide": (pa.decimal128(38, 18), lambda n: decimal.Decimal(n * 1001) / 10),
        "day": (pa.date32(), lambda n: start.date() + datetime.timedelta(n)),
        "ms": (pa.timestamp("ms"), lambda n: start + datetime.timedelta(n, milliseconds=7 * n)),
        "ns": (pa.timestamp("ns"), lambda n: start + datetime.timedelta(n, microseconds=n)),
        "clock": (pa.time64("us"), lambda n: datetime.time(n % 24, n % 60)),
        "half": (pa.float16(), lambda n: n / 8),
        "id": (pa.int64(), lambda n: 2**62 + n % 5),
    }
    columns = {
        name: [None if n == 0 else make(n) for n in row]
        for (name, (_, make)), row in zip(types.items(), counts, strict=True)
    }
    labels = np.sum([np.mod(row, 7) for row in counts], axis=0)
    texts = {name: [str(cell) for cell in cells] for name, cells in columns.items()}
    write_csv(muster.folder / "t.csv", texts | {"y": labels})
    arrays = {name: pa.array(cells).cast(types[name][0]) for name, cells in columns.items()}
    pq.write_table(
        pa.table(arrays | {"y": labels}),
        muster.folder / "t.parquet",
        row_group_size=250,
        use_deprecated_int96_timestamps=old_timestamps,
        store_decimal_as_integer=old_timestamps,
    )
    options = "--categorical", "id", "-p", "min_data_in_leaf=2"
    expected = fit(muster, "t.csv", *options, objective="regression")
    assert fit(muster, "t.parquet", *options, "--workers", 2, objective="regression") == expected
    assert predict(muster, "t.parquet") == predict(muster, "t.csv")


@pytest.mark.parametrize("missing", [False, True])
def test_category_bins_are_lightgbms(muster, missing):
    random = np.random.default_rng(2)
    values = np.minimum(random.zipf(1.3, size=(2, 3000)), [[400], [6]]).astype(float)
    values[1, :10] = 7
    if missing:
        values[:, -50:] = np.nan
    labels = np.nan_to_num(values).sum(axis=0) % 3
    write_csv(muster.folder / "t.csv", {"a": values[0], "b": values[1], "y": labels})
    ours = fit(muster, "t.csv", "--categorical", "a,b", objective="regression")
    data = lightgbm.Dataset(values.T, labels, categorical_feature=[0, 1])
    theirs = lightgbm.train({"verbose": -1}, data, 1).model_to_string()

    def categories(model):
        (line,) = (line for line in model.splitlines() if line.startswith("feature_infos="))
        return [set(info.split(":")) - {"-1"} for info in line.partition("=")[2].split()]

    assert categories(ours) == categories(theirs)


def test_compressed_parts_give_the_model_that_plain_text_does(muster, table):
    header, rows = (muster.folder / "t.csv").read_bytes().split(b"\n", 1)
    text = header + b"\n" + rows * 80  # Over a mebibyte.
    (muster.folder / "all.csv").write_bytes(text + rows * 82)
    weights = "".join(f"{1 + row % 3}\n" for row in range(ROWS))
    (muster.folder / "all.csv.weight").write_text(weights * 162)
    expected = fit(muster, "all.csv")

    members = gzip.compress(text[:999], 1) + gzip.compress(text[999:], 1)
    (muster.folder / "part0.csv.gz").write_bytes(members)
    (muster.folder / "part1.csv.bz2").write_bytes(bz2.compress(header + b"\n" + rows * 2))
    (muster.folder / "part2.csv.zst").write_bytes(pa.compress(text, "zstd", asbytes=True))
    for name, copies in [("part0.csv", 80), ("part1.csv.bz2", 2), ("part2.csv", 80)]:
        (muster.folder / f"{name}.weight").write_text(weights * copies)
    assert fit(muster, "part*", "--workers", 3) == expected
    assert predict(muster, "part*") == predict(muster, "all.csv")

    (muster.folder / "cut.gz").write_bytes(members[:-100])
    error = muster.run("predict", "m.txt", "cut.gz", status=1).stderr
    assert "cut.gz cannot be decompressed" in error


def test_lightgbm_predicts_the_same_from_wide_libsvm(muster):
    random = np.random.default_rng(3)
    lines = []
    for _ in range(ROWS):
        indices = np.unique([*random.integers(0, 12, 2), *random.integers(0, 50_000, 5)])
        entries = " ".join(f"{index}:{random.normal():.3f}" for index in indices)
        lines.append(f"{indices[0] % 2} {entries}\n")
    (muster.folder / "t.svm").write_text("".join(lines))
    model = fit(muster, "t.svm", label=0)
    assert fit(muster, "t.svm", "--mesh", "2x2", label=0) == model
    # LightGBM takes a file's width from its first lines.
    booster = lightgbm.Booster(model_str=model)
    expected = booster.predict(muster.folder / "t.svm", predict_disable_shape_check=True)
    assert len(set(expected)) > 10
    assert predict(muster, "t.svm") == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (["1", "2", "c"], [0, 1, 1], 't.parquet, row 3, column 0 ("x"): "c" is not a number'),
        ([[1], [2], []], [0, 1, 1], 'column 0 ("x"): lists and records are not supported'),
        ([1, 2, 3], [0, 1, None], 't.parquet, row 3, column 1 ("y"): the label is missing'),
        ([1, 2, 3], [0, 1, np.nan], 't.parquet, row 3, column 1 ("y"): the label is missing'),
    ],
)
def test_parquet_errors_name_the_column(muster, x, y, message):
    pq.write_table(pa.table({"x": x, "y": y}), muster.folder / "t.parquet", row_group_size=2)
    task = "--label", "y", "--objective", "binary"
    assert message in muster.run("train", "t.parquet", *task, "-o", "m.txt", status=1).stderr


def test_plain_text_loads_no_arrow(muster, table):
    pq.write_table(pa.table(table), muster.folder / "t.parquet")
    task = "--label", "y", "--objective", "binary", "-o", "m.txt"
    for data, loads in (("t.csv", False), ("t.parquet", True)):
        run = muster.run("train", data, *task, env={"LD_DEBUG": "files"})
        assert ("libarrow" in run.stderr) == loads


def test_predict_finds_the_columns(muster, table, features):
    fit(muster, "t.csv")
    expected = predict(muster, "t.csv")
    shuffled = {"note": ["text"] * ROWS} | dict(reversed(features.items()))
    for columns, header in [(features, True), (features, False), (table, False), (shuffled, True)]:
        write_csv(muster.folder / "p.csv", columns, header)
        assert predict(muster, "p.csv") == expected
    assert predict(muster, "t.csv", "p.csv") == expected * 2
    write_csv(muster.folder / "p.csv", features, header=False)
    (muster.folder / "titled.csv").write_text(
        "Title,,,,\n,,,,\n" + (muster.folder / "p.csv").read_text()
    )
    assert predict(muster, "titled.csv") == expected


def test_predict_refuses_to_guess_the_columns(muster, table, features):
    fit(muster, "t.csv")
    fewer = dict(list(features.items())[:-1])
    for arguments, message in [
        ((fewer, True), 'the training data\'s column "a_b" is missing'),
        (({}, False), "p.csv has no rows"),
        ((fewer, False), "4 columns, but the training data has 6"),
        ((features, False, ",\n"), "unclear whether they hold the label"),
    ]:
        write_csv(muster.folder / "p.csv", *arguments)
        assert message in muster.run("predict", "m.txt", "p.csv", status=1).stderr


def test_predict_streams_a_large_file_in_order(muster, table):
    fit(muster, "t.csv")
    header, rows = (muster.folder / "t.csv").read_text().split("\n", 1)
    (muster.folder / "long.csv").write_text(header + "\n" + rows * 400)
    assert predict(muster, "long.csv", "--threads", 1) == predict(muster, "t.csv") * 400


def test_predict_leaves_files_alone_when_it_fails(muster, table):
    fit(muster, "t.csv")
    text = (muster.folder / "t.csv").read_text()
    (muster.folder / "bad.csv").write_text(text + "no,1,2,oops,4,5\n")
    (muster.folder / "out.csv").write_text("old")
    before = {path: path.read_bytes() for path in muster.folder.iterdir()}
    error = muster.run("predict", "m.txt", "bad.csv", "--output", "out.csv", status=1).stderr
    assert f'bad.csv, line {ROWS + 2}, column 3 ("a=b"): "oops" is not a number' in error
    error = muster.run("predict", "m.txt", "t.csv", "--output", "t.csv", status=1).stderr
    assert "would overwrite the input" in error
    assert {path: path.read_bytes() for path in muster.folder.iterdir()} == before
