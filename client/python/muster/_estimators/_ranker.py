"""The estimator for the order of rows within queries."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from muster._arguments import ColumnKeys, StrPath
from muster._data import Dataset
from muster._estimators._base import Estimator, beside
from muster._model import Floats, Model
from muster._ranks import called_together, failing_together, group_of
from muster._train import Callback
from muster.dist import Group


class Ranker(Estimator):
    """Gradient-boosted trees that order the rows of a query, by LambdaRank.

    The parameters are those of `Regressor`.

    Attributes:
        model_: The trained `Model`, with its metrics and their history.
    """

    @called_together
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        group: Any = None,
        qid: Any = None,
        init_score: Any = None,
        eval_set: Iterable[Any] | None = None,
        eval_group: Iterable[Any] | None = None,
        categorical_feature: ColumnKeys = None,
        init_model: Model | StrPath | None = None,
        callback: Callback | None = None,
        distributed: bool | Group = False,
    ) -> Self:
        """Trains as `muster.train` does, on relevances that are whole numbers from 0 to 30.

        Args:
            group: The number of rows in each query.
            qid: Instead of that, an id for each row that the consecutive rows of a query share.
            eval_set: `Dataset`s that have their `query`, or pairs (X, y).
            eval_group: For each of those pairs, its `group`.
        """
        with failing_together(distributed):
            if (group is None) == (qid is None):
                raise ValueError("a ranker needs the queries, as either `group` or `qid`")
            query = beside(qid) if group is None else _query_ids(group, distributed)
            rows = Dataset(X, y, beside(sample_weight), query, init_score)
            sets = self._datasets(rows, eval_set, distributed)
            if eval_group is not None:
                sets[1:] = (
                    replace(one, query=_query_ids(sizes, distributed))
                    for one, sizes in zip(sets[1:], eval_group, strict=True)
                )
            if any(one.query is None for one in sets[1:]):
                raise ValueError("each pair in `eval_set` needs its queries' sizes in `eval_group`")
        self.model_ = self._train(
            sets,
            distributed,
            categorical=categorical_feature,
            init_model=init_model,
            callback=callback,
        )
        return self

    def _train(self, sets: list[Dataset], distributed: bool | Group, **options: Any) -> Model:
        objective = {"objective": self.objective or "lambdarank"}
        return self._train_with(objective, sets, distributed, **options)

    def predict(self, X: Any) -> Floats:
        """A score for each row. Within a query, the highest belongs first."""
        return self._scores(X)


def _query_ids(sizes: Any, distributed: bool | Group) -> npt.NDArray[np.intp]:
    """Ids that differ between the ranks too."""
    counts = np.asarray(sizes)
    if counts.ndim != 1 or np.any(counts < 0) or np.any(counts % 1 != 0):
        raise ValueError("`group` is a list of the queries' numbers of rows")
    group = group_of(distributed)
    rank, size = (group.rank, group.size) if group else (0, 1)
    return np.repeat(np.arange(len(counts)) * size + rank, counts.astype(np.intp))
