import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

const made = [];
afterAll(() => made.forEach((folder) => rmSync(folder, { recursive: true, force: true, maxRetries: 5 })));

/** Writes text and bytes as they are, and anything else as JSON. */
export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    const plain = typeof content === 'string' || ArrayBuffer.isView(content);
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), plain ? content : JSON.stringify(content, null, 2));
  }
}

/** A new folder with these files, removed after the test file. */
export function folderWith(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'reconcile-test-')));
  made.push(folder);
  writeFiles(folder, files);
  return folder;
}
