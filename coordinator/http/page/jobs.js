import { charts } from "./chart.js";
import {
  badge,
  counted,
  duration,
  enumName,
  faint,
  firstFew,
  html,
  note,
  placeholder,
  whole,
} from "./dom.js";

const TONES = { running: "active", recovering: "warning", succeeded: "good", failed: "bad" };

export function stateOf(job) {
  const state = enumName(job.state, "JOB_STATE_");
  return state === "running" && job.workers === 0 ? "recovering" : state;
}

// Those that have started, the queue in its order, and then the finished ones, newest first.
export function chooseJobs(jobs, matches) {
  const inStates = (...states) =>
    jobs.filter((job) => matches(job.id) && states.includes(stateOf(job)));
  const finished = inStates("succeeded", "failed", "cancelled").reverse();
  return firstFew(
    "jobs",
    [...inStates("running", "recovering"), ...inStates("queued"), ...finished],
    5,
  );
}

function progressBar({ round, totalRounds }, tone) {
  const done = html("div", "");
  done.style.width = `${(100 * round) / totalRounds}%`;
  return html("div", `bar ${tone}`, done);
}

function recoveryNotes(job, { recoveries }) {
  const [shown, more] = firstFew(`recoveries of ${job.id}`, recoveries.toReversed(), 2);
  return [
    ...shown.map(({ round, cause }) =>
      note("warning", `Recovery from round ${whole(round)}: ${cause}`),
    ),
    more,
  ];
}

function jobCard(job, history = { curves: [], recoveries: [] }) {
  const { progress } = job;
  const state = stateOf(job);
  const tone = TONES[state] ?? "";
  const facts = faint(
    progress && `round ${whole(progress.round)} of ${whole(progress.totalRounds)}`,
    job.workers && counted(job.workers, job.device === "DEVICE_KIND_CUDA" ? "GPU" : "CPU worker"),
    progress && `${counted(progress.rows, "row")} × ${whole(progress.features)}`,
    progress && duration(progress.trainSeconds),
  );
  const recovered =
    job.recoveries > 0 && badge("warning", counted(job.recoveries, "recovery", "recoveries"));
  const unevaluated = state === "running" && progress?.round > 0 && progress.metrics.length === 0;
  return html(
    "article",
    "card",
    html(
      "div",
      "row",
      html("h3", "", job.id),
      badge(tone, state),
      recovered,
      html("span", "last", facts),
    ),
    progress && tone && state !== "succeeded" && progressBar(progress, tone),
    charts(history),
    unevaluated &&
      faint("No metric yet. Curves need --valid or -p is_provide_training_metric=true."),
    job.waitingFor && note("", `Waiting for ${job.waitingFor}`),
    state === "failed" && note("bad", job.error.message),
    recoveryNotes(job, history),
  );
}

export function jobsSection([jobs, more], histories) {
  const cards = jobs.map((job) => jobCard(job, histories.get(job.id)?.history));
  return cards.length > 0 ? [...cards, more] : [placeholder("No jobs")];
}
