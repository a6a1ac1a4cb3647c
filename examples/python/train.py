"""Trains on arrays with early stopping, then saves, loads, predicts and explains."""

import numpy as np

import muster

random = np.random.default_rng(0)
x = random.normal(size=(20_000, 5))
y = x[:, 0] + x[:, 1] * x[:, 2] + random.normal(size=len(x)) > 0

params = {"objective": "binary", "metric": "auc", "num_iterations": 500, "early_stopping_round": 10}
model = muster.train(params, x[:15_000], y[:15_000], valid=(x[15_000:], y[15_000:]))
print(f"AUC {model.metrics['auc']:.3f} after {model.num_rounds} rounds")

model.save("model.txt")
model = muster.Model.load("model.txt")
print("probability:", model.predict(x[:1]).round(3))
print("what each feature adds, then the expected score:", model.explain(x[:1]).round(2))
