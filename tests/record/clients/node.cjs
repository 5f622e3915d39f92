// Asks each origin in every way that Node offers, and prints the replies.
"use strict";

const assert = require("node:assert");
const fs = require("node:fs");
const http = require("node:http");
const http2 = require("node:http2");
const https = require("node:https");
const { text } = require("node:stream/consumers");

/**
 * @param {string} url
 * @param {https.RequestOptions} options
 * @returns {Promise<string>}
 */
function get(url, options) {
  const client = url.startsWith("https") ? https : http;
  return new Promise((resolve, reject) => {
    client.get(url, options, (reply) => resolve(text(reply))).on("error", reject);
  });
}

/** @param {string} origin */
async function ask(origin) {
  const ca = fs.readFileSync("origin.pem");
  const { Agent } = origin.startsWith("https") ? https : http;
  console.log(await get(`${origin}/plain`, {}));
  console.log(await get(`${origin}/agent`, { agent: new Agent({ keepAlive: true, ca }) }));
  console.log(await (await fetch(`${origin}/fetch`)).text());
  const session = http2.connect(origin);
  console.log(await text(session.request({ ":path": "/http2" })));
    assert.equal(session.socket.remotePort, Number(new URL(origin).port));
  session.close();
}

(async () => {
  for (const origin of process.argv.slice(2)) {
    await ask(origin);
  }
})();
