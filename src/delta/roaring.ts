// https://github.com/RoaringBitmap/RoaringFormatSpec
const COOKIE = 12346;
const COOKIE_WITH_RUNS = 12347;
const LARGEST_ARRAY = 4096;
const BITSET_BYTES = 8192;
const FEWEST_CONTAINERS_WITH_OFFSETS = 4;

/** Consecutive members of a set. */
export interface Run {
  first: number;
  count: number;
}

/** The members of a 64-bit Roaring bitmap in the portable format, ascending. Throws a RangeError on other bytes. */
export function decodeRoaring(bytes: Buffer): Run[] {
  const runs: Run[] = [];
  const include = (first: number, count: number): void => {
    const last = runs.at(-1);
    if (last && last.first + last.count === first) last.count += count;
    else runs.push({ first, count });
  };
  let at = 8;
  for (let buckets = bytes.readBigUInt64LE(0); buckets > 0n; buckets--) {
    const high = bytes.readUInt32LE(at) * 2 ** 32;
    at = decodeBucket(bytes, at + 4, (first, count) => include(high + first, count));
  }
  return runs;
}

/** Reads one 32-bit bitmap and returns the offset after it. */
function decodeBucket(bytes: Buffer, start: number, include: (first: number, count: number) => void): number {
  const hasRuns = bytes.readUInt16LE(start) === COOKIE_WITH_RUNS;
  if (!hasRuns && bytes.readUInt32LE(start) !== COOKIE) throw new RangeError('Not a Roaring bitmap.');
  const containers = hasRuns ? bytes.readUInt16LE(start + 2) + 1 : bytes.readUInt32LE(start + 4);
  const headers = start + 4 + (hasRuns ? Math.ceil(containers / 8) : 4);
  const hasOffsets = !hasRuns || containers >= FEWEST_CONTAINERS_WITH_OFFSETS;
  let at = headers + containers * (hasOffsets ? 8 : 4);
  const next = (): number => bytes.readUInt16LE((at += 2) - 2);
  const bit = (offset: number, index: number): boolean =>
    (bytes.readUInt8(offset + (index >> 3)) & (1 << (index & 7))) !== 0;

  for (let container = 0; container < containers; container++) {
    const base = bytes.readUInt16LE(headers + container * 4) * 2 ** 16;
    const members = bytes.readUInt16LE(headers + container * 4 + 2) + 1;
    if (hasRuns && bit(start + 4, container)) {
      for (let left = next(); left > 0; left--) include(base + next(), next() + 1);
    } else if (members <= LARGEST_ARRAY) {
      for (let left = members; left > 0; left--) include(base + next(), 1);
    } else {
      for (let index = 0; index < BITSET_BYTES * 8; index++) if (bit(at, index)) include(base + index, 1);
      at += BITSET_BYTES;
    }
  }
  return at;
}
