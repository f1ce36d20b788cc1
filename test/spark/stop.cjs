const { rmSync } = require('node:fs');

module.exports = async function stop() {
  const { server, ended, folder } = globalThis.spark;
  server.stdin.end();
  await ended;
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
};
