// The run on the screen, kept current through lost connections.

/** @import {Pieces} from "./api.js" */
/** @import {LoggedEvent, Run, Node as Task} from "./messages.js" */
import { Refusal, persist, stream } from "./api.js";
import { redraw } from "./dom.js";
import { Jobs } from "./jobs.js";
import { project } from "./token.js";

export class Live {
  /** @type {Run | undefined} */
  run;
  /** @type {Map<string, Task>} */
  tasks = new Map();
  jobs = new Jobs();
  connected = false;
  /** @type {Refusal | undefined} */
  refusal;
  /** @type {Map<string, string>} The number of each node's last event on this connection. */
  #lastEvents = new Map();
  #connections = 0;
  #stop = new AbortController();

  /** @param {string} reference A run's id, or nothing for the latest. */
  constructor(reference) {
    this.reference = reference;
  }

  /**
   * It changes whenever something may have happened to the node.
   * @param {string} node
   */
  version(node) {
    return `${this.#connections} ${this.#lastEvents.get(node)}`;
  }

  start() {
    this.stop();
    const { signal } = (this.#stop = new AbortController());
    /** @param {unknown} error */
    const lost = (error) => {
      this.connected = false;
      this.refusal = error instanceof Refusal && error.status < 500 ? error : undefined;
      redraw();
    };
    void persist(signal, () => this.#follow(signal), lost);
  }

  stop() {
    this.#stop.abort();
  }

  /** @param {AbortSignal} signal */
  async #follow(signal) {
    let first = true;
    for await (const news of stream("WatchRun", { project, run: this.run?.id ?? this.reference }, signal)) {
      this.#take(news);
      if (first) {
        first = false;
        this.#connections += 1;
        await this.#catchUp(news.run.id, signal);
      }
      this.#note(news.events);
    }
    throw new Error("the gateway ended the stream");
  }

  /** @param {Pieces["WatchRun"]} news */
  #take({ run, order }) {
    run.tasks.forEach((task) => this.tasks.set(task.id, task));
    const tasks = order.flatMap((id) => this.tasks.get(id) ?? []);
    this.tasks = new Map(tasks.map((task) => [task.id, task]));
    this.run = { ...run, tasks };
    this.connected = true;
    this.refusal = undefined;
    redraw();
  }

  /**
   * @param {string} run
   * @param {AbortSignal} signal
   */
  async #catchUp(run, signal) {
    for await (const { events } of stream("ReadJobEvents", { project, run, after_seq: this.jobs.seq }, signal)) {
      this.#note(events);
    }
  }

  /** @param {LoggedEvent[]} events */
  #note(events) {
    for (const logged of events) {
      this.#lastEvents.set(logged.event.node, logged.seq);
      this.jobs.note(logged);
    }
    redraw();
  }
}
