// Sets the clock and the random seed that an experiment asks for, or notes what the tests lack.
const vm = require("node:vm");

/**
 * It is run as text in each context, so it uses nothing around it.
 * @param {number} offset In seconds.
 * @param {number} seed
 * @returns {void}
 */
function apply(offset, seed) {
  if (offset) {
    const [Real, realNow] = [Date, Date.now];
    Real.now = () => realNow() + offset * 1000;
    globalThis.Date = new Proxy(Real, {
      construct: (_, given, kind) =>
        Reflect.construct(Real, given.length ? given : [realNow() + offset * 1000], kind),
      apply: () => new Real(realNow() + offset * 1000).toString(),
    });
    Real.prototype.constructor = globalThis.Date;
  }
  if (!Number.isNaN(seed)) {
    let drawn = Math.imul(seed, 0x2545f491);
    // A counter, through a hash that spreads its bits.
    Math.random = () => {
      drawn = (drawn + 0x9e3779b9) | 0;
      let bits = Math.imul(drawn ^ (drawn >>> 16), 0x85ebca6b);
      bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
      return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
    };
  }
}

const script = `(${apply})(${Number(process.env.REDRESS_CLOCK_OFFSET)}, ${Number(process.env.REDRESS_SEED)})`;
vm.runInThisContext(script);
// Jest and jsdom give tests a context with a `Date` and a `Math` of its own.
const createContext = vm.createContext;
vm.createContext = (...given) => {
  const context = createContext(...given);
  vm.runInContext(script, context);
  return context;
};
require("node:module").syncBuiltinESMExports();

const notes = process.env.REDRESS_SOUGHT;
if (notes) {
  const { appendFileSync } = require("node:fs");
  const { errorMonitor } = require("node:events");
  /** @type {(error: NodeJS.ErrnoException & { hostname?: string, address?: string, port?: number }) => void} */
  const note = ({ syscall, code, path, hostname, address, port }) => {
    if (syscall === "getaddrinfo") appendFileSync(notes, `host ${hostname}\n`);
    if (syscall === "connect" && port) appendFileSync(notes, `host ${address}:${port}\n`);
    if (syscall?.startsWith("spawn") && code === "ENOENT") appendFileSync(notes, `program ${path}\n`);
  };
  /** @type {[any, string][]} */
  const starts = [
    [require("node:net").Socket.prototype, "connect"],
    [require("node:child_process").ChildProcess.prototype, "spawn"],
  ];
  for (const [owner, name] of starts) {
    const start = owner[name];
    /** @type {(this: NodeJS.EventEmitter, ...given: unknown[]) => unknown} */
    owner[name] = function (...given) {
      this.once(errorMonitor, note);
      this.once("connect", () => appendFileSync(notes, `reached :${Object(this).remotePort}\n`));
      return start.apply(this, given);
    };
  }
}
