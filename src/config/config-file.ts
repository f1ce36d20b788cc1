import { readFile } from 'node:fs/promises';
import Decimal from 'decimal.js';
import { isMap, isNode, isScalar, LineCounter, parseDocument, type Document, visit } from 'yaml';
import { codeOf, InputError, messageOf } from '../model/errors';

export type ConfigPath = readonly PropertyKey[];

/** Settings, with a way to say where each of them was written. */
export interface Config {
  value: unknown;
  /** Such as `job.yaml:12`. A path that does not exist gives the place of its nearest parent. */
  placeOf(path: ConfigPath): string;
}

/** Settings that were given in code or as flags. */
export function inlineConfig(value: unknown, place: string): Config {
  return { value, placeOf: () => place };
}

/** The settings under one key. */
export function configAt(config: Config, key: string | number): Config {
  return {
    value: (config.value as Record<string | number, unknown> | undefined)?.[key],
    placeOf: (path) => config.placeOf([key, ...path]),
  };
}

/** Reads YAML, of which JSON is a part. `what` names the file's role in messages, such as "job file". */
export async function readConfigFile(file: string, what: string): Promise<Config> {
  const lineCounter = new LineCounter();
  const document = parseDocument(await readText(file, what), { lineCounter, merge: true, prettyErrors: false });
  const placeAt = (offset: number): string => `${file}:${lineCounter.linePos(offset).line}`;
  const [error] = document.errors;
  if (error) throw new InputError(`${placeAt(error.pos[0])}: the ${what} is not valid YAML or JSON: ${error.message}.`);
  keepNumbersExact(document);
  return { value: document.toJS(), placeOf: (path) => placeAt(offsetOf(document, path)) };
}

async function readText(file: string, what: string): Promise<string> {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(await readFile(file));
  } catch (cause) {
    if (codeOf(cause) === 'ENOENT') throw new InputError(`The ${what} ${file} does not exist. Check the path.`);
    const reason = codeOf(cause) === 'ERR_ENCODING_INVALID_ENCODED_DATA' ? 'save it as UTF-8' : messageOf(cause);
    throw new InputError(`The ${what} ${file} cannot be read: ${reason}.`, { cause });
  }
}

/** A number that JavaScript would change, such as `02134` or a 19-digit id, is kept as its text. */
function keepNumbersExact(document: Document): void {
  visit(document, {
    Scalar(_, node) {
      const { value, source = '' } = node;
      if (typeof value !== 'number' || !/^[-+]?\.?\d[\d.eE+-]*$/.test(source)) return;
      if (/^[-+]?0\d/.test(source) || !new Decimal(source).eq(value)) node.value = source;
    },
  });
}

function offsetOf(document: Document, path: ConfigPath): number {
  if (path.length === 0) return document.contents?.range?.[0] ?? 0;
  const parent: unknown = document.getIn(path.slice(0, -1), true);
  const node: unknown = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === String(path.at(-1)))?.key
    : document.getIn(path, true);
  return isNode(node) && node.range ? node.range[0] : offsetOf(document, path.slice(0, -1));
}
