"""Estimators for scikit-learn, with the parameters of LightGBM's."""

from muster._estimators._classifier import Classifier
from muster._estimators._ranker import Ranker
from muster._estimators._regressor import Regressor

__all__ = ["Classifier", "Ranker", "Regressor"]
