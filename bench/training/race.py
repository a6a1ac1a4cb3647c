"""Training time and accuracy on one workload, beside each peer's fastest setting."""

import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from typing import Any

import lightgbm
import numpy as np
from peer import Rounds, predict, trainers
from problem import Bench, Problem
from programs import SETTLE_SECONDS, run
from workloads import LOSSES, METRICS, QUERY_ROWS, Array

TRIAL_SHARE = 0.1  # Of the rounds, run by every setting.
CLOSE = 1.1  # A setting whose trial is within this factor of the best time is finished too.
REPEATED_UNDER_SECONDS = 1
ALL = sys.maxsize  # Rounds.
TEST_BLOCKS = 20
TOLERANCE = 0.001  # Of the metric, besides three standard errors.


@dataclass(frozen=True)
class Scores:
    """A metric on each block of the test rows."""

    metric: str
    blocks: Array

    @classmethod
    def of(cls, problem: Problem, booster: Any) -> "Scores":
        test = problem.tables()[1]
        metric, measure = METRICS[problem.params["objective"]]
        predictions = predict(booster, test.features, problem.threads)
        step = len(test.labels) // TEST_BLOCKS // QUERY_ROWS * QUERY_ROWS
        blocks = (slice(i * step, (i + 1) * step) for i in range(TEST_BLOCKS))
        return cls(metric, np.array([measure(test.labels[b], predictions[b]) for b in blocks]))

    def mean(self) -> float:
        return float(self.blocks.mean())

    def is_as_good_as(self, other: "Scores") -> bool:
        shortfall = (other.blocks - self.blocks) * (-1 if self.metric in LOSSES else 1)
        error = shortfall.std(ddof=1) / np.sqrt(TEST_BLOCKS)
        return bool(shortfall.mean() <= TOLERANCE * other.mean() + 3 * error)


class Contender:
    """One setting of a peer, which trains some rounds at a time."""

    def __init__(self, name: str, start: Callable[[], Rounds], problem: Problem) -> None:
        self.name, self.start, self.problem = name, start, problem
        self.rounds = start()
        self.rounds_left: int = problem.params["num_iterations"]
        self.spent = 0.0
        self.seconds = 0.0  # For all the rounds: an estimate while some are left.

    def advance(self, count: int) -> "Contender":
        if count := min(count, self.rounds_left):
            time.sleep(SETTLE_SECONDS)
            start = time.perf_counter()
            *_, self.booster = islice(self.rounds, count)
            took = time.perf_counter() - start
            self.spent += took
            self.rounds_left -= count
            self.seconds = self.spent + took / count * self.rounds_left
        return self

    def attempt(self, count: int) -> bool:
        """False if the peer fails, as quantized LightGBM can."""
        try:
            self.advance(count)
        except lightgbm.basic.LightGBMError as error:
            print(f"{self.name} failed: {str(error).strip()}", file=sys.stderr)
            self.seconds, self.rounds_left = np.inf, 0
        return bool(self.seconds < np.inf)

    def again(self) -> float:
        return Contender(self.name, self.start, self.problem).advance(ALL).seconds

    @cached_property
    def scores(self) -> Scores:
        return Scores.of(self.problem, self.booster)


def by_time(contenders: list[Contender]) -> list[Contender]:
    return sorted(contenders, key=lambda contender: contender.seconds)


def try_settings(problem: Problem) -> list[Contender]:
    """The first round is timed apart, so that setting up is not multiplied in the estimate."""
    starts = trainers(*problem.tables(), problem.params)
    trial = max(2, round(TRIAL_SHARE * problem.params["num_iterations"]))
    contenders = [Contender(name, start, problem) for name, start in starts.items()]
    return by_time([each for each in contenders if each.attempt(1) and each.attempt(trial)])


def time_muster(problem: Problem) -> float:
    command = problem.train_command()
    time.sleep(SETTLE_SECONDS)
    return run(*command).reported("train")


@cache
def race(bench: Bench, name: str, threads: int) -> dict[str, Any]:
    """Unquantized LightGBM sets the accuracy that Muster and every other setting must reach."""
    problem = bench.problem(name, threads)
    ours = [time_muster(problem)]
    our_scores = Scores.of(problem, lightgbm.Booster(model_file=problem.model))

    contenders = try_settings(problem)
    reference = next(c for c in contenders if "LightGBM" in c.name and "quantized" not in c.name)
    reference.advance(ALL)
    equals = [reference]
    worse: list[Contender] = []
    for each in contenders:
        is_close = each.seconds < CLOSE * by_time(equals)[0].seconds
        if each is not reference and is_close and each.attempt(ALL):
            (equals if each.scores.is_as_good_as(reference.scores) else worse).append(each)

    if reference.seconds < REPEATED_UNDER_SECONDS:
        repeats = [(time_muster(problem), [each.again() for each in equals]) for _ in range(4)]
        ours += [seconds for seconds, _ in repeats]
        for i, each in enumerate(equals):
            each.seconds = statistics.median([each.seconds, *(row[i] for _, row in repeats)])

    def per_round(seconds: float) -> float:
        return float(seconds / problem.params["num_iterations"])

    return {
        "title": problem.workload.title,
        "shape": problem.shape,
        "params": problem.params,
        "muster": per_round(statistics.median(ours)),
        "settings": [
            {
                "name": each.name,
                "seconds": per_round(each.seconds),
                "state": "equal" if each in equals else "worse" if each in worse else "stopped",
            }
            for each in by_time(contenders)
            if each.seconds < np.inf
        ],
        "metric": our_scores.metric,
        "score": our_scores.mean(),
        "reference": reference.scores.mean(),
        "accurate": our_scores.is_as_good_as(reference.scores),
    }
