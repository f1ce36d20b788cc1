// A footer is a Thrift struct: https://github.com/apache/thrift/blob/master/doc/specs/thrift-compact-protocol.md
import { constants } from 'node:fs';
import { chmod, copyFile, open } from 'node:fs/promises';

const [TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, STRUCT] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12];
const SCHEMA_FIELD = 2;
/** The numbers of the fields that lead from a schema element to its type, and to a timestamp's `isAdjustedToUTC`. */
const [TYPE, TYPE_LENGTH, ADJUSTED] = ['1', '2', '10.8.1'];
/** Thrift doubles a positive number. */
const [INT96, FIXED_LEN_BYTE_ARRAY, TWELVE] = [3 * 2, 7 * 2, 12 * 2];

/** Where each field's value begins, by its path, such as `10.8.1`. A truth value lies in the byte before. */
type Places = Map<string, number>;

/**
 * Copies a Parquet file, and changes the copy's schema so that DuckDB drops no nanoseconds: an INT96 becomes its
 * twelve bytes, and the timestamps that `unzone` picks lose their zone. It is given an element's place below the root.
 */
export async function copyRetyped(from: string, to: string, unzone: (element: number) => boolean): Promise<void> {
  await copyFile(from, to, constants.COPYFILE_FICLONE);
  await chmod(to, 0o600);
  const file = await open(to, 'r+');
  try {
    const { size } = await file.stat();
    const { buffer: tail } = await file.read(Buffer.alloc(8), 0, 8, size - 8);
    const length = tail.readUInt32LE();
    const start = size - 8 - length;
    const footer = retype((await file.read(Buffer.alloc(length), 0, length, start)).buffer, unzone);
    tail.writeUInt32LE(footer.length);
    await file.writev([footer, tail], start);
  } finally {
    await file.close();
  }
}

function retype(footer: Buffer, unzone: (element: number) => boolean): Buffer {
  const parts: Buffer[] = [];
  let copied = 0;
  for (const [element, { places, end }] of schemaElements(footer).slice(1).entries()) {
    const [type, adjusted] = [places.get(TYPE), places.get(ADJUSTED)];
    if (adjusted && unzone(element)) footer[adjusted - 1] = (footer.readUInt8(adjusted - 1) & 0xf0) | FALSE;
    if (!type || footer[type] !== INT96) continue;
    footer[type] = FIXED_LEN_BYTE_ARRAY;
    // Added last and with its number spelled out, so that it overrides a length and moves no other field's number.
    parts.push(footer.subarray(copied, end - 1), Buffer.of(I32, Number(TYPE_LENGTH) * 2, TWELVE));
    copied = end - 1;
  }
  return Buffer.concat([...parts, footer.subarray(copied)]);
}

/** For a footer that DuckDB has accepted. */
function schemaElements(footer: Buffer): { places: Places; end: number }[] {
  let at = 0;
  const byte = (): number => footer.readUInt8(at++);

  function varint(): number {
    const next = byte();
    return next < 128 ? next : next - 128 + varint() * 128;
  }

  function* fields(): Generator<[number: number, type: number]> {
    for (let number = 0, header = byte(); header !== 0; header = byte()) {
      number = header >> 4 ? number + (header >> 4) : varint() / 2;
      yield [number, header & 15];
    }
  }

  function list<T>(readItem: (type: number) => T): T[] {
    const header = byte();
    return Array.from({ length: header >> 4 === 15 ? varint() : header >> 4 }, () => readItem(header & 15));
  }

  function pass(type: number, places: Places = new Map(), path = ''): Places {
    if (type === I16 || type === I32 || type === I64) varint();
    else if (type === BYTE || type === DOUBLE) at += type === BYTE ? 1 : 8;
    else if (type === BINARY) at = varint() + at;
    else if (type === LIST || type === SET) list((item) => pass(item === TRUE || item === FALSE ? BYTE : item));
    else if (type === STRUCT) {
      for (const [number, inner] of fields()) pass(inner, places.set(path + number, at), `${path}${number}.`);
    }
    return places;
  }

  for (const [number, type] of fields()) {
    if (number === SCHEMA_FIELD) return list((item) => ({ places: pass(item), end: at }));
    pass(type);
  }
  return [];
}
