// Moves a Node server off a port that the user's own server holds, when no file names that port.
const net = require("node:net");

/** @type {Record<string, number>} */
const moved = JSON.parse(process.env.REDRESS_PORTS ?? "{}");
const listen = net.Server.prototype.listen;

/**
 * @this {net.Server}
 * @param {any[]} parameters
 * @returns {net.Server}
 */
function listenElsewhere(...parameters) {
  const [first, ...rest] = parameters;
  const port = moved[typeof first === "object" ? first?.port : first];
  if (port === undefined) return Reflect.apply(listen, this, parameters);
  return Reflect.apply(listen, this, [typeof first === "object" ? { ...first, port } : port, ...rest]);
}

net.Server.prototype.listen = listenElsewhere;
