// Tells redress what Vitest runs and how it ends. It reads raw tasks, which every version has.
import shared from "./events.cjs";

const { choose, emit, end, identify, request } = shared;

/**
 * @typedef {import("vitest").RunnerTask} Task
 * @typedef {import("vitest").RunnerTestFile} File
 * @typedef {import("vitest").TestError} Problem
 * @typedef {{ config: { server: { fs: { allow: string[] } } } }} Server
 */

/**
 * @param {readonly Problem[]} errors
 * @returns {{ detail: string, also: string[], cause?: string }}
 */
function failureOf(errors) {
  const texts = errors.map((error) => {
    const frames = (error.stack ?? "").split("\n").filter((line) => /^\s+at /.test(line));
    const place = /** @type {{ file?: string, line?: number } | undefined} */ (error.loc);
    const parsed = error.id && place?.line ? [`    at ${error.id}:${place.line}:1`] : [];
    return [`${error.name ?? "Error"}: ${error.message}`, error.diff, ...parsed, ...frames]
      .filter(Boolean)
      .join("\n");
  });
  return { detail: texts.join("\n\n"), also: texts.slice(1), cause: errors[0]?.cause?.message };
}

/**
 * @param {File} file
 * @param {string[]} titles
 * @returns {import("./events.cjs").Test}
 */
function named(file, titles) {
  return identify(file.filepath, titles, " > ", file.projectName);
}

/**
 * @param {File} file
 * @param {Task} task
 * @param {string[]} titles
 * @param {Problem[]} inherited errors of hooks, which Vitest reports on the suite while skipping its tests
 * @returns {void}
 */
function report(file, task, titles, inherited) {
  // With a test's own `retry`, the first attempt is the result.
  const state = task.result?.retryCount && task.result.errors?.length ? "fail" : task.result?.state;
  const own = state === "fail" ? (task.result?.errors ?? []) : [];
  if (task.type === "suite") {
    for (const child of task.tasks) report(file, child, [...titles, child.name], [...own, ...inherited]);
    return;
  }
  const wasPrevented = inherited.length > 0 && state !== "pass" && !unwanted.has(task.id);
  const outcome = state === "fail" || wasPrevented ? "failed" : state === "pass" ? "passed" : "skipped";
  const failure = outcome === "failed" ? failureOf([...own, ...inherited]) : {};
  emit("result", { ...named(file, titles), line: task.location?.line, outcome, ...failure });
  if (outcome === "failed") for (const error of inherited) explained.add(error);
}

/** @type {Set<string>} Tests that were to be skipped in any case. */
const unwanted = new Set();
/** @type {Set<Problem>} */
const explained = new Set();

/**
 * @param {Task} task
 * @returns {Task[]}
 */
function descendants(task) {
  return task.type === "suite" ? [task, ...task.tasks.flatMap(descendants)] : [task];
}

export default class Reporter {
  /** @type {Set<string>} */
  finished = new Set();
  hearsOfModules = false;
  /** @type {Map<string, File>} Before Vitest 3, nothing says when a file has ended. */
  watched = new Map();
  /** @type {import("vitest/node").Vitest | undefined} */
  vitest;

  /** @type {(vitest: import("vitest/node").Vitest) => void} */
  onInit(vitest) {
    this.vitest = vitest;
    unwanted.clear();
    shared.enterFolder();
    for (const config of [vitest.config, ...vitest.projects.map((project) => project.config)]) {
      Object.assign(config, { includeTaskLocation: true, retry: 0, bail: 0 });
      // Vitest would put Vite's base path in BASE_URL.
      config.env = { ...config.env, ...Object.fromEntries(request.variables) };
      config.snapshotOptions.updateSnapshot = request.updates_snapshots ? "all" : "none";
      config.coverage.enabled = false;
      if (request.tests) config.sequence.shuffle = false;
    }
    // The scratch tree's packages are links, and Vite serves no file from outside its tree.
    for (const owner of [vitest, ...vitest.projects]) {
      const { vite, server } = /** @type {{ vite?: Server, server?: Server }} */ (
        /** @type {unknown} */ (owner)
      );
      (vite ?? server)?.config.server.fs.allow.push(request.checkout);
    }
    if (request.tests || request.done.length > 0) vitest.config.sequence.sequencer = Sequencer;
  }

  /** @type {(module: { task: File }) => void} */
  onTestModuleQueued({ task }) {
    this.hearsOfModules = true;
    emit("start", named(task, []));
  }

  /** @type {(files?: File[]) => void} */
  onCollected(files = []) {
    for (const task of this.hearsOfModules ? [] : files) {
      this.watched.set(task.id, task);
      emit("start", named(task, []));
    }
  }

  /** @type {(module: { task: File }) => void} */
  onTestModuleCollected({ task }) {
    for (const each of descendants(task))
      if (each.mode === "skip" || each.mode === "todo") unwanted.add(each.id);
  }

  /** @type {() => void} */
  onTaskUpdate() {
    emit("alive");
    for (const task of this.watched.values()) if (task.result) this.onTestModuleEnd({ task });
  }

  /** @type {(module: { task: File }) => void} */
  onTestModuleEnd({ task: file }) {
    if (this.finished.has(file.id) || !/^(pass|fail|skip)$/.test(file.result?.state ?? "skip")) return;
    this.finished.add(file.id);
    report(file, file, [], []);
    const suites = descendants(file).filter((task) => task.type === "suite");
    const errors = suites
      .flatMap((suite) => suite.result?.errors ?? [])
      .filter((error) => !explained.has(error));
    emit("result", {
      ...named(file, []),
      outcome: errors.length > 0 ? "failed" : "passed",
      ...failureOf(errors),
    });
  }

  /** @type {(files?: File[], errors?: readonly Problem[]) => void} */
  onFinished(files = [], errors = []) {
    for (const task of files) this.onTestModuleEnd({ task });
    for (const error of errors) {
      const file = files.find((file) => file.filepath === error.VITEST_TEST_PATH);
      const unfinished = files.filter((file) => !this.finished.has(file.id));
      const owners = (file ? [file] : unfinished).map((owner) => named(owner, []));
      for (const owner of owners.length > 0 ? owners : [{ id: "vitest set-up", file: "", unit: "set_up" }]) {
        emit("result", { ...owner, outcome: "failed", ...failureOf([error]) });
      }
    }
    end();
  }

  /** @type {(modules: { task: File }[], errors: readonly Problem[], reason: string) => void} */
  onTestRunEnd(modules, errors, reason) {
    if (reason === "interrupted") return;
    this.onFinished(
      modules.map((module) => module.task),
      errors,
    );
  }
}

/** Runs the selected files, and in the order asked for. */
class Sequencer {
  /** @type {<File extends { moduleId?: string, 1?: string }>(files: File[]) => Promise<File[]>} */
  async sort(files) {
    // Before Vitest 2.1, each is a pair of a project and a path.
    return choose(files, (file) => file.moduleId ?? file[1] ?? "");
  }

  /** @type {<File>(files: File[]) => Promise<File[]>} */
  async shard(files) {
    return files;
  }
}
