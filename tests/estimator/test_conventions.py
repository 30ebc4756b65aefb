"""What all models share: named rows, scores in parts, and scikit-learn's global settings."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import statkern as stk

pytestmark = pytest.mark.any_tier

RNG = np.random.default_rng(0)
Y = np.arange(60) % 3
X = abs(RNG.normal(size=(60, 3)) + 3 * np.eye(3)[Y])
WEIGHTS = RNG.integers(0, 3, 60) * (np.arange(60) >= 20)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
MODELS = [
    stk.KMeans(3, random_state=0),
    stk.SoftKMeans(3, random_state=0),
    stk.GaussianMixture(3, random_state=0),
    stk.PCA(2),
    stk.GaussianNB(),
    stk.MultinomialNB(),
    stk.NaiveBayes(),
    stk.KNeighborsClassifier(),
    stk.KNeighborsRegressor(),
    stk.SelectByInformation(2),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=repr)
every_scorer = pytest.mark.parametrize("model", [m for m in MODELS if hasattr(m, "score")], ids=repr)
every_transformer = pytest.mark.parametrize("model", [m for m in MODELS if hasattr(m, "transform")], ids=repr)


@every_model
def test_a_value_that_is_not_finite_is_placed_by_its_columns_name(model):
    bad, fitted = FRAME.copy(), clone(model).fit(FRAME, Y)
    bad.loc[7, "b"] = np.inf
    methods = ["predict", "predict_proba", "transform", "score_samples", "kneighbors"]
    calls = [getattr(fitted, name) for name in methods if hasattr(fitted, name)]
    for call in [lambda X: clone(model).fit(X, Y), *calls]:
        with pytest.raises(ValueError, match="'b'"):
            call(bad)


@every_model
def test_a_row_that_names_its_values_is_matched_by_name(model):
    model, shuffled = clone(model).fit(FRAME, Y), FRAME[["c", "a", "b"]]
    row = shuffled.iloc[0]
    forms = [row, row.to_dict(), next(shuffled.itertuples(index=False)), FRAME.iloc[0], pa.array(X[0])]
    for name in ("predict_one", "predict_proba_one", "transform_one"):
        for form in forms if hasattr(model, name) else ():
            assert_allclose(getattr(model, name)(form), getattr(model, name)(X[0]), rtol=1e-13)
    one = getattr(model, "transform_one", None) or model.predict_one
    with pytest.raises(ValueError, match="row has the column 'z'"):
        one(row.rename({"a": "z"}))
    with pytest.raises(ValueError, match="row has 2 columns named 'a'"):
        one(row.rename({"b": "a"}))
    if not isinstance(model, stk.NaiveBayes):
        with pytest.raises(ValueError, match="row lacks the column 'b'"):
            one({"a": 1, "c": 2})


def test_one_row_may_hold_a_bin():
    frame = FRAME.assign(bin=pd.cut(FRAME.a, [0, 1, 3, 9]))
    bayes, selector = stk.NaiveBayes().fit(frame, Y), stk.SelectByInformation(4).fit(frame, Y)
    assert_allclose(bayes.predict_proba_one(frame.iloc[0]), bayes.predict_proba(frame)[0], rtol=1e-13)
    assert_array_equal(selector.transform_one(frame.iloc[0]), selector.transform(frame)[0])


@every_scorer
def test_a_score_over_parts_is_that_of_all_rows(model):
    model = clone(model).fit(FRAME, Y)
    frame = dd.from_pandas(FRAME.assign(y=Y, weight=WEIGHTS), npartitions=3)
    batches = stk.Batches(lambda: zip(*(np.split(whole, 3) for whole in (X, Y, WEIGHTS)), strict=True))
    scores = [
        model.score(X, Y, WEIGHTS),
        model.score(batches),
        model.score(iter(batches)),
        model.score(frame[["a", "b", "c"]], frame.y, frame.weight),
        model.score(da.from_array(X, ((0, 59, 1), 3)), Y, WEIGHTS),
    ]
    assert_allclose(scores, model.score(X.repeat(WEIGHTS, 0), Y.repeat(WEIGHTS)), rtol=1e-12)
    with pytest.raises(ValueError, match="0 rows"):
        model.score(X[:0], Y[:0])


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_r_squared_does_not_depend_on_the_unit(unit):
    targets = np.c_[X.sum(1), X[:, 0] ** 2]
    expected = r2_score(targets, stk.KNeighborsRegressor().fit(X, targets).predict(X))
    assert_allclose(
        stk.KNeighborsRegressor().fit(X, targets * unit).score(X, targets * unit), expected, 1e-12
    )


@every_transformer
def test_scikit_learns_choice_of_output_holds_until_the_model_has_its_own(model):
    model = clone(model).fit(FRAME, Y)
    with sklearn.config_context(transform_output="pandas"):
        frame, lazy = model.transform(FRAME), model.transform(dd.from_pandas(FRAME, npartitions=2))
        assert type(model.set_output(transform="default").transform(FRAME)) is np.ndarray
    assert list(frame.columns) == list(model.get_feature_names_out())
    pd.testing.assert_frame_equal(lazy.compute(), frame)
    lazy = model.set_output(transform="polars").transform(dd.from_pandas(FRAME, npartitions=2))
    assert_allclose(lazy.compute(), frame)


def test_weights_are_routed_through_a_search_and_a_pipeline(tmp_path):
    with sklearn.config_context(enable_metadata_routing=True):
        assert GridSearchCV(make_pipeline(stk.GaussianNB()), {}, cv=2).fit(X, Y).best_score_ > 0.9
        with pytest.raises(ValueError, match=r"GaussianNB\.set_fit_request"):
            make_pipeline(stk.GaussianNB()).fit(X, Y, sample_weight=WEIGHTS)
        model = stk.GaussianNB().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        stk.save(model, tmp_path / "model")
        model = pickle.loads(pickle.dumps(stk.load(tmp_path / "model")))
        steps = make_pipeline(stk.PCA().set_fit_request(sample_weight="other"), model)
        search = GridSearchCV(steps, {}, cv=2).fit(X, Y, sample_weight=WEIGHTS + 1, other=np.full(60, 2))
    assert search.best_estimator_[0].n_samples_ == 120
    assert_array_equal(search.best_estimator_[1].class_count_, np.bincount(Y, WEIGHTS + 1))
    with pytest.raises(TypeError, match=r"KNeighborsClassifier\.fit takes no sample_weight"):
        stk.KNeighborsClassifier().set_fit_request(sample_weight=True)


@pytest.mark.parametrize("model", [m for m in MODELS if hasattr(m, "partial_fit")], ids=repr)
def test_a_batch_that_counts_for_nothing_leaves_a_fitted_model_alone(model):
    model = clone(model)
    with pytest.raises(ValueError, match="X has 0 rows"):
        model.partial_fit(X[:0], Y[:0])
    before = pickle.dumps(model.partial_fit(X, Y))
    model.partial_fit(X[:0], Y[:0]).partial_fit(X, Y, sample_weight=np.zeros(60)).partial_fit(iter([]))
    assert pickle.dumps(model) == before


@every_model
def test_a_mapping_of_columns_is_a_table(model):
    columns, method = FRAME.to_dict("list"), "transform" if hasattr(model, "transform") else "predict"
    ours, theirs = clone(model).fit(columns, Y), clone(model).fit(FRAME, Y)
    assert list(ours.feature_names_in_) == ["a", "b", "c"]
    assert_allclose(getattr(ours, method)(columns), getattr(theirs, method)(FRAME), atol=1e-12)


@pytest.mark.parametrize("search", [stk.knn, stk.dask.knn])
def test_a_search_matches_mappings_by_name(search):
    assert search({"a": [0, 9], "b": [9, 0]}, {"b": [0], "a": [9]}, 1).indices.tolist() == [[1]]


@pytest.mark.parametrize("model", [m for m in MODELS if hasattr(m, "fit_predict")], ids=repr)
def test_fit_predict_reports_progress(model):
    events = []
    assert clone(model).fit_predict(X, progress=events.append).shape == (60,)
    assert events[0].task == type(model).__name__


def test_weights_that_overflow_a_score_are_named():
    with pytest.raises(ValueError, match="sample_weight must have a finite sum"):
        stk.GaussianNB().fit(X, Y).score(X, Y, np.full(60, 1e307))


def test_targets_in_as_many_chunks_of_other_lengths_are_lined_up():
    rows = da.from_array(X, (20, 3))
    kept = X[:, 0] > 1
    targets = da.from_array(Y[kept], ((1, 1, kept.sum() - 2),))
    fitted = stk.GaussianNB().fit(rows[rows[:, 0] > 1], targets)
    assert_allclose(fitted.theta_, stk.GaussianNB().fit(X[kept], Y[kept]).theta_)


def test_rows_in_a_form_that_a_call_cannot_take_are_named():
    with pytest.raises(TypeError, match=r"X is a function.*Batches"):
        stk.KMeans().fit(lambda: iter([X]))
    with pytest.raises(TypeError, match="X is a Batches, but this call needs all its values at once"):
        stk.NearestNeighbors().fit(stk.Batches(lambda: [X]))
    with pytest.raises(TypeError, match="X is a list_iterator, but this call needs all"):
        stk.NaiveBayes().fit(X, Y).predict(iter([X]))
    with pytest.raises(TypeError, match="not a Bag"):
        stk.PCA().fit(dd.from_pandas(FRAME, npartitions=2).to_bag())


def test_large_parameters_print_on_one_short_line():
    assert repr(stk.KMeans(60, init=FRAME)) == "KMeans(n_clusters=60, init=<DataFrame of shape (60, 3)>)"
    assert len(repr(stk.KMeans(60, init=X.tolist()))) < 150


def test_a_range_as_a_parameter_is_saved(tmp_path):
    stk.save(stk.SelectByInformation(discrete_features=range(2)), tmp_path / "model")
    assert stk.load(tmp_path / "model").discrete_features == [0, 1]
