import { crc32 } from 'node:zlib';
import { decodePositions, encodePositions } from '../../src/delta/roaring';
import { withEngine } from '../../src/sql/engine';
import { creation, field, handmadeTable, rowsOf } from '../support/delta';
import { writeFiles } from '../support/folder';

const Z85 = '0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#';
const u16 = (...values) => Buffer.from(Uint16Array.from(values).buffer);
const u32 = (...values) => Buffer.from(Uint32Array.from(values).buffer);
const bigEndian = (value) => u32(value).reverse();
const bucketOf = (members) => Buffer.concat([u32(12346, 1), u16(0, members.length - 1), u32(16), u16(...members)]);
const vectorOf = (members) => Buffer.concat([u32(1681511377, 1, 0, 0), bucketOf(members)]);
const stored = (bytes) => Buffer.concat([bigEndian(bytes.length), bytes, bigEndian(crc32(bytes))]);

function z85(bytes) {
  const padded = Buffer.concat([bytes], Math.ceil(bytes.length / 4) * 4);
  const digit = (at) => Z85[Math.floor(padded.readUInt32BE(Math.floor(at / 5) * 4) / 85 ** (4 - (at % 5))) % 85];
  return Array.from({ length: (padded.length / 4) * 5 }, (_, at) => digit(at)).join('');
}

test('decodes runs, bitsets and arrays, and encodes the bytes that the protocol describes', () => {
  const bytes = Buffer.concat([
    u32(1681511377, 1, 0, 0),
    u16(12347, 2),
    Buffer.of(0b001),
    u16(0, 10, 1, 8191, 2, 1),
    u16(2, 5, 9, 100, 0),
    Buffer.alloc(8192).fill(0b10),
    u16(0, 7),
  ]);
  const range = (length, first, step) => Array.from({ length }, (_, at) => first + at * step);
  const positions = Uint32Array.from([...range(10, 5, 1), 100, ...range(8192, 65537, 8), 2 * 65536, 2 * 65536 + 7]);
  expect(decodePositions(bytes)).toEqual(positions);
  expect(encodePositions([positions.slice(50).reverse(), positions.slice(0, 50)]).bytes).toEqual(bytes);
  expect(encodePositions([Uint32Array.of(29, 3, 7)])).toEqual({ bytes: vectorOf([3, 7, 29]), cardinality: 3 });
  expect(() => decodePositions(bytes.subarray(0, -1))).toThrow('Not a Roaring bitmap');
});

test('leaves out the rows of inline and stored vectors, and refuses a damaged or missing one', () =>
  withEngine({}, async (engine) => {
    const { table, commit, file } = handmadeTable(engine);
    const [inline, first, second] = [[0, 1, 3], [1], [2, 3]].map(vectorOf);
    const uuid = 'd2c639aa-8816-431a-aaf6-d3fe2512ff61';
    const name = `ab/deletion_vector_${uuid}.bin`;
    const onDisk = { storageType: 'u', pathOrInlineDv: `ab${z85(Buffer.from(uuid.replaceAll('-', ''), 'hex'))}` };
    const vectors = [
      { storageType: 'i', pathOrInlineDv: z85(inline), sizeInBytes: inline.length, cardinality: 3 },
      undefined,
      { ...onDisk, offset: 1, sizeInBytes: first.length, cardinality: 1 },
      { ...onDisk, offset: 1 + stored(first).length, sizeInBytes: second.length, cardinality: 2 },
    ];
    const files = [];
    for (const [at, deletionVector] of vectors.entries()) {
      files.push(
        await file(`f${at}`, `SELECT ${at * 10} + range::INT id FROM range(4) ORDER BY 1`, { deletionVector }),
      );
    }
    commit(...creation([field('id', 'integer')], { features: ['deletionVectors'] }), ...files);
    await expect(rowsOf(engine, table)).rejects.toThrow(/deletion_vector_d2c639aa.* is missing/);

    const content = Buffer.concat([Buffer.of(1), stored(first), stored(second)]);
    writeFiles(table, { [name]: content });
    expect((await rowsOf(engine, table)).flat()).toEqual([2, 10, 11, 12, 13, 20, 22, 23, 30, 31]);

    content[content.length - 6] ^= 4;
    writeFiles(table, { [name]: content });
    await expect(rowsOf(engine, table)).rejects.toThrow(/\.bin is damaged/);
  }));
