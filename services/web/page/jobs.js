// Who worked on which node, and when.

/** @import {LoggedEvent} from "./messages.js" */
import { word } from "./words.js";

/**
 * @typedef {object} Lease
 * @property {number} job
 * @property {string} who An agent's role, or else the kind of job.
 * @property {string} host
 * @property {number} start
 * @property {number} [end]
 * @property {string} [mishap] Why it came to no result.
 */

export class Jobs {
  /** The number of the last event that was noted. */
  seq = 0;
  /** @type {Map<string, Lease[]>} By node, in the order of their first start. */
  leases = new Map();
  /** @type {Map<number, string>} */
  #kinds = new Map();

  /** @param {LoggedEvent} logged */
  note({ seq, time_ms, event }) {
    if (Number(seq) <= this.seq) {
      return;
    }
    this.seq = Number(seq);
    const { job_requested: requested, job_claimed: claimed, job_ended: ended } = event;
    const leases = this.leases.get(event.node) ?? [];
    const open = leases.find(({ job, end }) => job === (claimed ?? ended)?.job && end === undefined);
    if (open) {
      open.end = Number(time_ms);
      open.mishap = ended?.cancelled ? "called off" : ended ? ended.setback?.words : "lost with its worker";
    }
    if (requested) {
      this.#kinds.set(requested.job, requested.kind);
    } else if (claimed) {
      const who = word(claimed.role) || word(this.#kinds.get(claimed.job) ?? "");
      leases.push({ job: claimed.job, who, host: claimed.host, start: Number(time_ms) });
      this.leases.set(event.node, leases);
    }
  }

  /** @param {string} node */
  current(node) {
    return this.leases.get(node)?.findLast((lease) => lease.end === undefined);
  }

  /**
   * How long the node has been worked on.
   * @param {string} node
   */
  time(node) {
    const leases = this.leases.get(node) ?? [];
    return leases.reduce((sum, { start, end = Date.now() }) => sum + Math.max(0, end - start), 0);
  }
}
