// Leads every TCP connection of a Node process to tapfuzz. Proxy variables cannot: fetch, http2
// and clients with an agent of their own ignore them. The other end is server/side_door.rs.
"use strict";

const dns = require("node:dns");
const fs = require("node:fs");
const net = require("node:net");
const path = require("node:path");
const tls = require("node:tls");

const LOOPBACK = "127.0.0.1";
const SIDE_DOOR = Number(fs.readFileSync(path.join(__dirname, "side-door"), "utf8"));
const CA = fs.readFileSync(path.join(__dirname, "ca.pem"), "utf8");

/**
  * @typedef {object} Handle
 * @property {(request: unknown, address: string, port: number) => number} connect
 * @property {(peer: object) => number} getpeername
 * @property {Handle} [_parent] The TCP handle below one for TLS.
 */

/**

 * @typedef {net.Socket & {_handle: Handle | null, _host: string}} Socket
 * @typedef {Partial<net.TcpSocketConnectOpts & net.IpcSocketConnectOpts>} Options
 * @typedef {[Options, (() => void) | null]} Arguments
 */

/** @type {(this: net.Socket, ...args: any[]) => net.Socket} */
const connect = net.Socket.prototype.connect;
/** @type {(args: unknown[]) => Arguments} */
const normalize = Reflect.get(net, "_normalizeArgs");

/**
 * @param {string} question
 * @returns {Promise<string>}
 */
function ask(question) {
  return new Promise((resolve, reject) => {
    let answer = "";
    connect
      .call(new net.Socket(), SIDE_DOOR, LOOPBACK)
      .on("data", (bytes) => (answer += bytes))
      .on("end", () => resolve(answer.trim()))
      .on("error", reject)
      .write(`${question}\n`);
  });
}

/**
 * The socket goes on naming the peer that was asked for. HTTP/2 takes a session's origin from it.
 *
 * @param {Handle} handle
 * @param {string} host
 * @param {number} port
 */
function keepPeer(handle, host, port) {
  const address = net.isIP(host) ? host : LOOPBACK;
  handle.getpeername = (peer) => {
    Object.assign(peer, { address, family: `IPv${net.isIP(address)}`, port });
    return 0;
  };
}

/**
 * The name look-up is the one step of connecting at which a socket can wait.
 *
 * @param {Socket} socket
 * @param {string} host
 * @param {Options} options
 * @returns {net.LookupFunction}
 */
function redirectingLookup(socket, host, { port, lookup }) {
  return (_, wanted, done) => {
    /** @param {string} answer */
    const follow = (answer) => {
      socket._host = host;
      const handle = socket._handle;
      if (answer === "direct") {
        /** @type {net.LookupFunction} */
        const real = (!net.isIP(host) && lookup) || dns.lookup;
        real(host, wanted, done);
      } else if (handle && Number(answer)) {
                const open = handle.connect;
        handle.connect = (request) => open.call(handle, request, LOOPBACK, Number(answer));
        keepPeer(handle._parent ?? handle, host, Number(port));

        done(null, wanted.all ? [{ address: LOOPBACK, family: 4 }] : LOOPBACK, 4);
      } else {
        const facts = { code: "ECONNREFUSED", syscall: "connect", address: host, port };
        done(Object.assign(new Error(`connect ECONNREFUSED ${host}:${port}`), facts), "");
      }
    };
    ask(`${host} ${port}`).then(follow, () => follow("refused"));
  };
}

/**
 * @this {Socket}
 * @param {any[]} args
 */
net.Socket.prototype.connect = function (...args) {
  const [options, onConnect] = normalize(Array.isArray(args[0]) ? args[0] : args);
  if (options.path) {
    return connect.apply(this, args);
  }
  const host = options.host || "localhost";
  const lookup = redirectingLookup(this, host, options);
  // Node looks up names only, so an address is given one.
  const name = net.isIP(host) ? "address.invalid" : host;
  return connect.call(this, { ...options, host: name, family: 0, lookup }, onConnect);
};

/**
 * A client that lists its own roots ignores NODE_EXTRA_CA_CERTS.
 *
 * @param {any} value
 */
function withOurCa(value) {
  return value?.ca ? { ...value, ca: [value.ca, CA].flat() } : value;
}

for (const name of ["connect", "createSecureContext"]) {
  /** @type {(...args: unknown[]) => unknown} */
  const original = Reflect.get(tls, name);
  /** @param {unknown[]} args */
  const trusting = (...args) => original(...args.map(withOurCa));
  Reflect.set(tls, name, trusting);
}
