// Preloaded. Once a run has staged rows, Node's writes under the folder FULL_DISK fail as on a full disk.
const { readdirSync } = require('node:fs');
const files = require('node:fs/promises');

const { writeFile } = files;
const disk = process.env.FULL_DISK;

files.writeFile = async (path, ...rest) => {
  const isFull = () => readdirSync(disk, { recursive: true }).some((name) => /staging.*\.parquet$/.test(name));
  if (!String(path).startsWith(disk) || !isFull()) return writeFile(path, ...rest);
  throw Object.assign(new Error('ENOSPC: no space left on device, write'), { code: 'ENOSPC' });
};
