import type { DataType } from '../model/data-type';
import { sql, type Sql } from '../sql/sql';

const FRACTION = String.raw`(\.\d{1,9}0*)?`;
const INSTANT = String.raw`\d{4}[-/]\d\d[-/]\d\d([T ]\d\d:\d\d(:\d\d${FRACTION})?( ?(Z|UTC|[-+]\d\d(:?\d\d)?))?)?`;
const TIME_OF_DAY = String.raw`\d?\d:\d\d(:\d\d(\.\d{1,6}0*)?)?`;

/** Beyond every date, and small enough to subtract. */
const INFINITY = 10n ** 30n;

/** Nanoseconds since 1970, or since midnight for a time of day. A date is its midnight, and every time is UTC. */
export function nanoseconds(value: Sql, type: DataType): Sql {
  if (type.kind === 'time') return sql`(epoch_us(${value})::HUGEINT * 1000)`;
  const finite =
    type.kind === 'date'
      ? sql`(${value} - DATE '1970-01-01')::HUGEINT * ${86_400n * 10n ** 9n}`
      : type.kind === 'timestamp' && type.nanos
        ? sql`epoch_ns(${value})::HUGEINT`
        : sql`epoch_us(${value})::HUGEINT * 1000`;
  return sql`CASE WHEN isfinite(${value}) THEN ${finite}
    WHEN ${value} = 'infinity' THEN ${INFINITY} WHEN ${value} = '-infinity' THEN ${-INFINITY} END`;
}

/** As `nanoseconds`, for text that is compared with a column of this type; null if it does not parse. */
export function nanosecondsOfText(text: Sql, type: DataType): Sql {
  if (type.kind === 'time') {
    const time = nanoseconds(sql`TRY_CAST(${text} AS TIME)`, type);
    return sql`CASE WHEN regexp_full_match(${text}, ${TIME_OF_DAY}) THEN ${time} END`;
  }
  // DuckDB wants seconds before a zone, and drops the digits after the sixth.
  const withSeconds = sql`regexp_replace(${text}, ${String.raw`^(.{11}\d\d:\d\d)( ?[-+ZU])`}, ${String.raw`\1:00\2`})`;
  const tight = sql`regexp_replace(${withSeconds}, ' ([-+Z])', ${String.raw`\1`})`;
  const beyondMicros = sql`rpad(regexp_extract(${text}, ${String.raw`\.\d{6}(\d+)`}, 1), 3, '0')::INTEGER`;
  return sql`CASE WHEN regexp_full_match(${text}, ${INSTANT})
    THEN epoch_us(TRY_CAST(${tight} AS TIMESTAMPTZ))::HUGEINT * 1000 + ${beyondMicros}
    WHEN ${text} = 'infinity' THEN ${INFINITY} WHEN ${text} = '-infinity' THEN ${-INFINITY} END`;
}

/** Nanoseconds for a value whose partner is of the type `against`. */
export function readTime(value: Sql, type: DataType, against: DataType): Sql {
  return type.kind === 'text' ? nanosecondsOfText(value, against) : nanoseconds(value, type);
}
