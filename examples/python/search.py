"""Tunes a classifier with scikit-learn, on a data frame with words, dates and missing values."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV

import muster

rows = 5000
random = np.random.default_rng(0)
visits = pd.DataFrame(
    {
        "town": random.choice(["Bern", "Lima", "Oslo"], rows),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(365, size=rows), "D"),
        "minutes": random.exponential(5, rows),
    }
)
interest = visits["minutes"] / 5 + (visits["town"] == "Oslo") + visits["day"].dt.month / 6
bought = np.where(interest + random.normal(size=rows) > 2.5, "yes", "no")
visits.loc[::10, "minutes"] = None

grid = {"num_leaves": [4, 16], "learning_rate": [0.03, 0.1]}
search = GridSearchCV(muster.Classifier(), grid, scoring="roc_auc", cv=3).fit(visits, bought)
print(f"AUC {search.best_score_:.3f} with {search.best_params_}")
print(*search.best_estimator_.model_.notes, sep="\n")
