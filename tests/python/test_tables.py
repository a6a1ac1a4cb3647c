"""A table in memory gives what the same table gives in a file."""

import datetime
import decimal
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from learning import options, smooth_table
from sklearn.datasets import dump_svmlight_file

from muster import Dataset, Model, train

# The sample is smaller than the tables, so that they are read twice.
PARAMS = {"num_iterations": 8, "bin_construct_sample_cnt": 3000, "min_data_per_group": 10}
REGRESSION = PARAMS | {"objective": "regression"}


def trees(model):
    return model.to_string().split("Tree=0", 1)[1].split("end of trees")[0]


def by_command(muster, path, params, *arguments):
    muster.run("train", path, "-o", "m.txt", "--device", "cpu", *options(params), *arguments)
    return Model.load(muster.folder / "m.txt")


@pytest.fixture(scope="module")
def shop():
    rows = 12_000
    random, x, y = smooth_table(0, rows)
    town = random.choice(["Oslo", "Bern", "Köln", "007", None], rows)
    day = random.integers(0, 900, rows)
    return pd.DataFrame(
        {
            "a": np.where(random.random(rows) < 0.1, np.nan, x[:, 0]),
            "town": town,
            "y": np.where(y + (town == "Bern") + day / 400 > 1, "yes", "no"),
            "count": pd.array(np.where(x[:, 1] > 1, None, (9 * x[:, 2]).astype(int)), "Int64"),
            "flag": x[:, 3] > 0,
            "when": pd.Timestamp("2021-03-04 05:06:07.5") + pd.to_timedelta(day, "D"),
            "shop": 2**60 + (x[:, 3] + 5).astype(int),
            "w": random.random(rows),
            "id": np.arange(rows),
        }
    )


def in_chunks(frame):
    table = pa.Table.from_pandas(frame)
    return pa.concat_tables([table[:1001], table[1001:1001], table[1001:]])


FRAMES = {
    "pandas": lambda frame: frame,
    "objects": lambda frame: frame.astype(object),
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow-backed": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "categories": lambda frame: frame.astype({"town": "category", "shop": "category"}),
    "zoned": lambda frame: frame.assign(
        when=frame["when"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    ),
    "lists": lambda frame: frame.to_dict("list"),
    "polars": pl.from_pandas,
    "polars categories": lambda frame: pl.from_pandas(frame).cast({"town": pl.Categorical}),
    "arrow": in_chunks,
    "arrow stream": lambda frame: in_chunks(frame).to_reader(),
}


def test_every_kind_of_frame_gives_the_commands_model_and_predictions(muster, shop):
    params = PARAMS | {"objective": "binary"}
    shop.to_csv(muster.folder / "t.csv", index=False)
    roles = "--label", "y", "--weight", "w", "--ignore", "id", "--categorical", "shop"
    expected = by_command(muster, "t.csv", params, *roles)
    predictions = np.loadtxt(muster.run("predict", "m.txt", "t.csv").stdout.split()[1:])
    assert all(expected.importance("split"))

    for kind, convert in FRAMES.items():
        model = train(params, convert(shop), "y", weight="w", ignore="id", categorical="shop")
        assert model.to_string() == expected.to_string(), kind
        assert np.array_equal(model.predict(convert(shop.iloc[:, ::-1])), predictions), kind

    beside = train(
        params, shop.drop(columns=["y", "w", "id"]), shop.y, weight=shop.w, categorical=5
    )
    assert trees(beside) == trees(expected)
    from_file = train(params, muster.folder / "t.csv", 2, weight="w", ignore=8, categorical="shop")
    assert from_file.to_string() == expected.to_string()
    assert np.array_equal(from_file.predict(muster.folder / "t.csv"), predictions)


def test_arrays_of_any_type_and_layout(muster):
    random = np.random.default_rng(1)
    x = random.integers(0, 100, (20_000, 5))
    y = x[:, 0] * x[:, 4] + random.normal(size=len(x))
    np.savetxt(muster.folder / "t.csv", np.column_stack([x, y]), delimiter=",", fmt="%.17g")
    expected = by_command(muster, "t.csv", REGRESSION, "--label", 5).to_string()

    frozen = x.astype(float)
    frozen.flags.writeable = False
    types = "i1", "u1", "i2", "u2", "i4", "u4", "u8", "f2", "f4", ">f8", "g", "O", "U3"
    for array in (
        *(x.astype(one) for one in types),
        np.asfortranarray(x),
        x[::-1, ::-1].copy()[::-1, ::-1],
        np.repeat(x, 2, axis=1)[:, ::2],
        frozen,
        x.tolist(),
        pd.DataFrame(x),
    ):
        assert train(REGRESSION, array, y).to_string() == expected


@pytest.mark.parametrize("roles", [{}, {"ignore": 1}, {"categorical": 3}])
def test_a_few_rows_get_the_predictions_that_they_do_among_many(roles):
    _, x, y = smooth_table(6, 500)
    x[:, 3] = 10**9 + np.digitize(x[:, 3], [-1, 0, 1]) * 128
    x[::3, 0] = np.nan
    model = train(PARAMS | {"objective": "multiclass"}, x, np.digitize(y, [-0.5, 0.5]), **roles)
    features = np.delete(x, roles.get("ignore", []), axis=1)
    frame = pd.DataFrame(x).astype({3: np.int64, 2: np.float32})
    for rows in x, features, np.asfortranarray(x, "f4"), x[::-2], x.astype(">f8"), frame:
        for count in 0, 1, 7:
            assert np.array_equal(model.predict(rows[:count]), model.predict(rows)[:count])
        assert np.array_equal(model.predict(rows[:2], raw=True), model.predict(rows, raw=True)[:2])


def test_long_ids_keep_their_digits_in_a_short_frame():
    y = np.arange(600) % 3
    frame = pd.DataFrame({"id": 2**60 + y, "other": 0.5})
    model = train(REGRESSION | {"learning_rate": 1}, frame, y, categorical="id")
    assert model.predict(frame[:3]) == pytest.approx([0, 1, 2], abs=0.01)


def test_masked_cells_are_missing():
    _, x, y = smooth_table(2, 500)
    masked = train(REGRESSION, np.ma.masked_greater(x, 1), y)
    assert masked.to_string() == train(REGRESSION, np.where(x > 1, np.nan, x), y).to_string()


@pytest.mark.parametrize("dtype", ["M8[ns]", "M8[D]", "m8[ms]", "i8", "U20"])
def test_a_mask_leaves_the_other_cells_as_they_are(dtype):
    y = np.arange(400) % 4
    cells = (y + (2**60 if dtype == "i8" else 1000)).astype(dtype)
    options = {"label": y, "categorical": "a" if dtype == "i8" else None}
    params = REGRESSION | {"learning_rate": 1}
    masked = np.ma.array(cells, mask=y == 3)
    records = np.ma.array(cells.astype([("a", dtype)]), mask=y == 3)
    for table in {"a": masked}, records:
        model = train(params, table, **options)
        assert model.predict({"a": cells[:3]}) == pytest.approx([0, 1, 2], abs=0.01)
        assert model.predict({"a": [None]}) == pytest.approx([3], abs=0.01)


def test_pythons_durations_are_seconds():
    y = np.arange(400) % 4
    durations = [datetime.timedelta(milliseconds=500 * int(i)) for i in y]
    assert trees(train(REGRESSION, {"a": durations}, y)) == trees(
        train(REGRESSION, {"a": y / 2}, y)
    )


def test_sparse_matrices_give_libsvms_model(muster):
    random = np.random.default_rng(3)
    x = scipy.sparse.random_array((9000, 60), density=0.2, rng=random).tocsr()
    x.data = np.ceil(20 * x.data)
    x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    y = (x @ random.normal(size=60)).round()
    dump_svmlight_file(x, y, str(muster.folder / "t.svm"))
    expected = by_command(muster, "t.svm", REGRESSION, "--label", 0, "--categorical", 4)

    repeated = scipy.sparse.csr_array((x.data.repeat(2) / 2, x.indices.repeat(2), 2 * x.indptr))
    for matrix in x, x.tocsc(), x.tocoo().astype(np.int8), scipy.sparse.csr_matrix(x), repeated:
        model = train(REGRESSION, matrix, y, categorical=[3], valid=(x.toarray(), y))
        assert model.to_string() == expected.to_string()
        assert np.array_equal(model.predict(matrix), model.predict(x.toarray()))
        assert model.metrics["rmse"] == pytest.approx(np.sqrt(np.mean((model.predict(x) - y) ** 2)))
    assert repeated.nnz == 2 * x.nnz


def test_arrow_types_mean_what_they_do_in_parquet(muster):
    random = np.random.default_rng(4)
    k = random.integers(0, 50, (7, 3000))
    columns = {
        "date": [datetime.date(1969, 12, 1) + datetime.timedelta(int(i)) for i in k[0]],
        "time": [datetime.time(i % 24, i) for i in k[1]],
        "money": [decimal.Decimal(int(i)) / 10 for i in k[2]],
        "half": k[3].astype(np.float16),
        "bytes": [b"w%d" % i for i in k[4]],
        "stamp": pa.array(k[5] * 1234 - 9999, pa.timestamp("ms", "Europe/Paris")),
        "null": pa.nulls(3000),
        "list": [[i] for i in k[6]],
        "y": k.sum(axis=0),
    }
    table = pa.table(columns)
    pytest.importorskip("pyarrow.parquet").write_table(table, muster.folder / "t.parquet")
    expected = by_command(muster, "t.parquet", REGRESSION, "--label", "y", "--ignore", "list")
    for data in table, table.to_pandas(), table.to_batches()[0]:
        assert train(REGRESSION, data, "y", ignore="list").to_string() == expected.to_string()
        with pytest.raises(ValueError, match=r'"list".*not supported; `ignore`'):
            train(REGRESSION, data, "y")


def test_polars_widest_integers_are_read_or_can_be_ignored():
    frame = pl.DataFrame(
        {"a": np.arange(400) % 7 - 3, "id": np.arange(400), "y": np.arange(400) % 7}
    )
    expected = train(REGRESSION, frame, "y", ignore="id").to_string()
    wide = frame.cast({"a": pl.Int128, "id": pl.UInt128})
    assert train(REGRESSION, wide, "y", ignore="id").to_string() == expected


def test_a_categorical_type_makes_numbers_categories_whatever_their_order():
    codes = np.arange(600) % 3
    frame = pd.DataFrame({"c": pd.Categorical(codes * 1000 + 70_000), "bin": pd.cut(codes, 3)})
    model = train(REGRESSION | {"num_iterations": 80}, frame, codes == 1)
    assert "2 categorical" in " ".join(model.notes)
    other = frame[:3].assign(
        c=pd.Categorical([70_000, 71_000, 72_000], [72_000, 5, 71_000, 70_000])
    )
    assert model.predict(other) == pytest.approx([0, 1, 0], abs=0.01)


DAYS = np.array(["2024-01-31", "2024-02-01", "1969-07-20"], "M8[D]")
FRACTIONS = np.array([0.1, 0.7, 1e-9])


@pytest.mark.parametrize(
    "forms",
    [
        [DAYS, DAYS.astype(object), DAYS.astype(str), DAYS.astype("M8[us]").astype(object)],
        [FRACTIONS, FRACTIONS.astype(np.float32), FRACTIONS.astype(str)],
    ],
)
def test_a_category_is_found_in_another_type(forms):
    y = np.arange(600) % 3
    for trained in forms:
        model = train(REGRESSION | {"learning_rate": 1}, {"c": pd.Categorical(trained[y])}, y)
        for given in forms:
            for column in given, pd.Categorical(given), pa.array(given):
                assert model.predict({"c": column}) == pytest.approx([0, 1, 2], abs=0.01)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, in_chunks])
def test_categories_that_would_merge_are_refused(convert):
    y = np.arange(1500) // 500

    def table(*cells):
        categories = pd.Categorical(np.array(cells)[y], [*filter(None, cells), "N/A", "x"])
        return convert(pd.DataFrame({"c": categories, "y": y, "other": 0}))

    for cells, message in (
        (("01", "1", "2"), '"01" and "1" are the same number'),
        (("NA", "US", None), "is read as missing"),
        (("None", "US", "null"), "is read as missing"),
    ):
        with pytest.raises(ValueError, match=rf'column 0 \("c"\): .*{message}'):
            train(REGRESSION, table(*cells), "y")
        assert train(REGRESSION, table(*cells), "y", ignore="c").feature_names == ["other"]
    for cells in ("01", "1", "a"), ("NA", "US", "DE"), ("01", "02", None):
        model = train(REGRESSION | {"learning_rate": 1}, table(*cells), "y")
        assert model.predict(table(*cells)) == pytest.approx(y, abs=0.01)


X = np.arange(40.0).reshape(20, 2)
Y = np.arange(20.0)
FRAME = pd.DataFrame({"a": Y, "b": -Y})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (Dataset(X, Y[1:]), "20 rows, but 19 labels"),
        (Dataset(X, Y, weight=Y[2:]), "20 rows, but 18 weights"),
        (Dataset({"a": Y, "b": Y[1:]}, Y), "20 rows, but 19 values"),
        (Dataset(X, np.where(Y == 7, np.nan, Y)), "the data, row 7: the label is missing"),
        (Dataset(X, Y, weight=5 - Y), "row 6: the weight -1 is negative"),
        (Dataset(X, Y, weight=0 * Y), "every row's weight is zero"),
        (Dataset(X, Y, init_score=X), "2 initial scores a row, but this job has 1"),
        (Dataset(X, X), "`label` must be one column"),
        (Dataset(X), "`label` is needed"),
        (Dataset(X, 2), "no column 2"),
        (Dataset(Y, Y), r"the shape \(20,\)"),
        (Dataset(X[:0], Y[:0]), "no rows"),
        (Dataset(X[:, :0], Y), "no columns"),
        (Dataset(X.astype(complex), Y), "complex128 is not supported"),
        (Dataset(FRAME, "c"), 'no column "c"; the columns are "a", "b"'),
        (Dataset({"a": [*Y[1:], "$4"]}, Y), r'row 19, column 0 \("a"\): "\$4" is not a number'),
        (Dataset(scipy.sparse.csr_array(X), 0), "label"),
        (Dataset(scipy.sparse.csr_array(([1], [9], [0, 1]), shape=(1, 2)), [1]), "outside"),
        (Dataset(scipy.sparse.csr_array((20, 2**33)), Y), "at most"),
    ],
)
def test_a_fault_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        train(REGRESSION, arguments)


def test_predicting_needs_the_right_columns():
    model = train(REGRESSION, FRAME, Y)
    assert model.predict(FRAME[:0]).shape == (0,)
    for rows in np.ones((2, 3)), np.ones((2, 1)), scipy.sparse.csr_array((2, 3)):
        with pytest.raises(ValueError, match="but the training data has 2 features"):
            model.predict(rows)
    with pytest.raises(ValueError, match='column "b" is missing'):
        model.predict(FRAME.rename(columns={"b": "c"}))


def test_a_feature_may_be_called_label():
    model = train(REGRESSION, FRAME.rename(columns={"a": "label", "b": "2"}), Y)
    assert model.feature_names == ["label", "2"]


def test_pandas_needs_no_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
import muster, pandas
frame = pandas.DataFrame({"word": ["a", "b", None] * 100, "y": [0, 1, 0] * 100})
print(muster.train({"objective": "binary"}, frame, "y").predict(frame[:3]).round())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[0. 1. 0.]\n"
