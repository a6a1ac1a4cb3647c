"""The results as Markdown."""

from collections.abc import Iterable
from statistics import geometric_mean
from typing import Any

from chart import Panel

Record = dict[str, Any]
# Each row has a "kind", a "name", its "threads" and "seed", and the "result" of running it.
Rows = list[Record]


def table(header: str, alignment: str, lines: Iterable[Iterable[str]]) -> str:
    rule = "|".join("--:" if side == "r" else "---" for side in alignment)
    return "\n".join([f"| {header} |", f"|{rule}|", *(f"| {' | '.join(x)} |" for x in lines)])


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.5 else f"{value:#.3g}".rstrip(".")


def amount(value: float | None, unit: str = "s") -> str:
    if value is None:
        return ""
    if unit == "s" and value < 1:
        value, unit = (value * 1e3, "ms") if value >= 1e-3 else (value * 1e6, "µs")
    return f"{rounded(value)} {unit}"


def times(ratio: float) -> str:
    return f"{ratio:.1f}x" if ratio >= 1 else f"**{ratio:.2f}x**"


def fastest(race: Record, *states: str) -> Record:
    settings: list[Record] = race["settings"]
    return next(setting for setting in settings if setting["state"] in states)


def speed_up(race: Record, *states: str) -> float:
    return float(fastest(race, "equal", *states)["seconds"] / race["muster"])


def advantage(figure: Record) -> float:
    return float(min(figure["peers"].values()) / figure["muster"])


def race_line(name: str, race: Record) -> list[str]:
    def best_of(peer: str) -> str:
        theirs = [each for each in race["settings"] if each["name"].startswith(peer)]
        best = next((each for each in theirs if each["state"] != "worse"), theirs[0])
        mark = {"equal": "", "stopped": "~", "worse": "†"}[best["state"]]
        return f"{mark}{rounded(1e3 * best['seconds'])} {best['name'].removeprefix(peer + ' ')}"

    scores = f"{race['metric']} {race['score']:.4f}, {race['reference']:.4f}"
    params = race["params"]
    return [
        f"`{name}`",
        f"{race['title']}, {race['shape']}",
        f"{params['num_iterations']} x {params['num_leaves']}",
        rounded(1e3 * race["muster"]),
        best_of("LightGBM"),
        best_of("XGBoost"),
        times(speed_up(race)),
        times(speed_up(race, "worse")),
        scores if race["accurate"] else f"**{scores}: worse**",
    ]


def races_text(rows: Rows) -> str:
    header = "Row | Workload | Rounds x leaves | Muster, ms a round | LightGBM | XGBoost"
    header += " | Speed-up | At any accuracy | Test metric, and LightGBM's"
    ratios = [speed_up(row["result"]) for row in rows]
    at_any = geometric_mean(speed_up(row["result"], "worse") for row in rows)
    return (
        table(header, "llrrllrrl", (race_line(row["name"], row["result"]) for row in rows))
        + f"\n\nThe geometric mean is {geometric_mean(ratios):.2f}x ({at_any:.2f}x at any"
        f" accuracy), and the least is {min(ratios):.2f}x."
    )


def stages_text(rows: Rows) -> str:
    def line(figure: Record) -> list[str]:
        values = figure["muster"], *map(figure["peers"].get, ("LightGBM", "XGBoost"))
        amounts = (amount(value, figure.get("unit", "s")) for value in values)
        names = figure["stage"], figure["case"], figure["interface"]
        return [*names, *amounts, times(advantage(figure))]

    header = "Stage | Case | Interface | Muster | LightGBM | XGBoost | Lead over the better"
    return table(header, "lllrrrr", (line(figure) for row in rows for figure in row["result"]))


def scaling_text(rows: Rows) -> str:
    small, large = rows[0]["result"]
    units = {"load": "s", "train": "s", "total": "s", "mib": "MiB"}
    lines = [
        [each["shape"], *(amount(each[key], unit) for key, unit in units.items())]
        for each in (small, large)
    ]
    lines.append(["Ratio", *(f"{large[key] / small[key]:.1f}" for key in units)])
    return table("Parquet file | Loading | Training | Whole command | Peak memory", "lrrrr", lines)


SECTIONS = {
    "race": ("Training", races_text),
    "stage": ("Other stages", stages_text),
    "scaling": ("Ten times the rows", scaling_text),
    "mesh": ("Several workers", lambda rows: str(rows[0]["result"]).strip()),
}


def threads_text(count: int) -> str:
    return "1 thread" if count == 1 else f"{count} threads"


def markdown(rows: Rows) -> str:
    parts = []
    for kind, (title, write) in SECTIONS.items():
        for threads in sorted({row["threads"] for row in rows}, reverse=True):
            if chosen := [row for row in rows if (row["kind"], row["threads"]) == (kind, threads)]:
                suffix = "" if kind == "mesh" else f", {threads_text(threads)}"
                parts += [f"## {title}{suffix}", write(chosen)]
    machines = "; ".join(sorted({row["machine"] for row in rows}))
    seeds = ", ".join(sorted({str(row["seed"]) for row in rows}))
    return "\n\n".join([f"Measured on {machines}. Seeds: {seeds}.", *parts])


def panels(rows: Rows) -> list[Panel]:
    """At the most threads. A stage is shown by its worst case and interface."""
    threads = max(row["threads"] for row in rows)
    training: dict[str, float] = {}
    stages: dict[str, float] = {}
    for row in (row for row in rows if row["threads"] == threads):
        result = row["result"]
        if row["kind"] == "race":
            training[f"{result['title']}, {result['shape']}"] = speed_up(result)
        for figure in result if row["kind"] == "stage" else []:
            stages[figure["stage"]] = min(advantage(figure), stages.get(figure["stage"], 1e9))
    return [
        Panel(f"Training on {threads_text(threads)}, at equal accuracy", training),
        Panel("Other stages, each in its worst case and interface", stages),
    ]
