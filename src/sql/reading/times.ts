import type { DataType } from '../../model/data-type';
import { localToUtc, startOfDay } from '../local-time';
import { join, sql, type Sql } from '../sql';
import { withValue } from '../with-value';
import { type DateFormat, type DateOrder, FOUR_DIGIT_YEAR } from './date-format';
import { matches, type Shortcut } from './patterns';

// Builds SQL that parses text as a date or a timestamp. A value that does not fit gives null.

/**
 * Which date formats are accepted. `iso` is only ISO 8601. `evident` adds the unambiguous formats, such as `14 Mar
 * 2025`. `day-first` and `month-first` also add dates such as `14/03/2025`.
 */
export type DateNotation = 'iso' | 'evident' | DateOrder;

export interface TimeStyle {
  notation: DateNotation;
  /**
   * `clock` and `zoned` say whether the column's values may have a time of day and a UTC offset. If not, a value with
   * one is rejected, since it needs another type.
   */
  clock: boolean;
  zoned: boolean;
  /**
   * The column is already known to hold times, so rare forms are accepted that would be too weak to infer a type from.
   */
  known?: boolean;
  /** The exact format from the `date-format` option, if it gives one. */
  spelling?: DateFormat['spelling'];
  /** The time zone of the times that have no offset. Default: UTC. */
  zone?: string;
}

const ISO_DATE = `${FOUR_DIGIT_YEAR}-\\d\\d-\\d\\d`;
const MINUTES = '(?:[01]\\d|2[0-3]):[0-5]\\d';
const ISO_CLOCK = `[T ]${MINUTES}:[0-5]\\d`;
const MICROS = '(?:\\.\\d{1,6}0*)?';
const OFFSET = '[+-](?:0\\d|1[0-4])(?::?[0-5]\\d)?';
const ISO_LOCAL = `${ISO_DATE}(?:${ISO_CLOCK}${MICROS})?`;
const ISO_ZONED = `${ISO_DATE}${ISO_CLOCK}${MICROS}(?:Z|${OFFSET})`;

const YEAR = '(?:[12]\\d{3}|9999)';
const YEAR_LAST = `(?:\\d\\d?/\\d\\d?/|\\d\\d?-\\d\\d?-|\\d\\d?\\.\\d\\d?\\.)${YEAR}`;
const MONTH = '[A-Za-z]{3,9}\\.?';
/** The date formats in which the day and the month cannot be confused. */
const EVIDENT = [
  ISO_DATE,
  `${YEAR}(?:/\\d\\d?/\\d\\d?|-\\d\\d?-\\d\\d?|\\.\\d\\d\\.\\d\\d)`,
  `\\d\\d?\\.?[-/ ]${MONTH}[-/ ]${YEAR}`,
  `${MONTH} \\d\\d?,? ${YEAR}`,
].join('|');
const CLOCK = `(?:(?:T|,? +)(\\d\\d?):([0-5]\\d)(?::([0-5]\\d)(?:[.,](\\d{1,6})0*)?)?[ \u202f]?([AaPp][Mm])? ?(Z|UTC|GMT|${OFFSET})?)?`;
/** The names of the groups that a date followed by `CLOCK` captures. `half` is AM or PM. */
const PARTS = ['date', 'hour', 'minute', 'second', 'fraction', 'half', 'zone'];

/**
 * The largest time of SQL Server and .NET, which means "no end". Its digits beyond microseconds can be dropped without
 * loss.
 */
const END_OF_TIME = '9999-12-31[T ]23:59:59\\.9{7,9}(?: ?(?:Z|\\+00(?::?00)?))?';
/** Captures the seconds up to six decimal places, the seventh to ninth places, and the character after them. */
const BEYOND_MICROS = '([:.]\\d\\d[.,]\\d{6})(\\d{1,3})0*(\\D|$)';

/** The patterns that type inference uses to find out which formats a column's values have. */
export const TIME_PATTERNS = {
  iso: `${ISO_LOCAL}|${ISO_ZONED}`,
  isoLocal: ISO_LOCAL,
  isoZoned: ISO_ZONED,
  any: `(?:${EVIDENT}|${YEAR_LAST})${CLOCK}`,
  yearLast: `${YEAR_LAST}.*`,
  shortYear: `(?:\\d\\d?/\\d\\d?/|\\d\\d[-.]\\d\\d[-.]|\\d\\d?[- ][A-Za-z]{3}[- ])\\d\\d${CLOCK}`,
  isoDate: ISO_DATE,
  clock: '.*\\d:\\d\\d.*',
  zoned: `.*\\d:\\d\\d.*(?:Z|UTC|GMT|${OFFSET})`,
};

/** The slow path, which parses any supported format by taking the text apart with a regular expression. */
function parseAnyFormat(text: Sql, notation: DateNotation): Sql {
  const ordered = { 'day-first': ['%d-%m-%Y'], 'month-first': ['%m-%d-%Y'], iso: [], evident: [] }[notation];
  const formats = [...ordered, '%Y-%m-%d', '%d-%b-%Y', '%d-%B-%Y', '%b-%d-%Y', '%B-%d-%Y'];
  const parts = sql`regexp_extract(${text}, ${`^(${EVIDENT}|${YEAR_LAST})${CLOCK}$`}, [${PARTS}])`;
  return withValue('parts', parts, (part) => {
    const number = (digits: Sql): Sql => sql`coalesce(try_cast(${digits} AS BIGINT), 0)`;
    const day = sql`try_strptime(regexp_replace(${part}['date'], '[/., ]+', '-', 'g'), [${formats}])`;
    const hour = number(sql`${part}['hour']`);
    const hours = sql`CASE WHEN ${part}['half'] = '' AND ${hour} < 24 THEN ${hour}
      WHEN ${hour} BETWEEN 1 AND 12 THEN ${hour} % 12 + 12 * (lower(${part}['half']) = 'pm')::INTEGER END`;
    const offset = number(sql`rpad(replace(${part}['zone'], ':', ''), 5, '0')`);
    const minutes = sql`(${hours} - ${offset} // 100) * 60 + ${number(sql`${part}['minute']`)} - ${offset} % 100`;
    const seconds = sql`(${minutes}) * 60 + ${number(sql`${part}['second']`)}`;
    return sql`${day} + to_microseconds((${seconds}) * 1000000 + ${number(sql`rpad(${part}['fraction'], 6, '0')`)})`;
  });
}

const inUtc = (zoned: Sql): Sql => sql`make_timestamp(epoch_us(${zoned}))`;

/** Parses text in the exact format that the `date-format` option gives, as a TIMESTAMP in UTC. */
function inStatedFormat(text: Sql, { format, yearsFrom }: NonNullable<DateFormat['spelling']>): Sql {
  const short = format.includes('%f') ? sql`regexp_replace(${text}, '([.,:]\\d{6})0+', '\\1')` : text;
  const parsed = sql`try_strptime(${short}, ${format})`;
  const moment = format.includes('%z') ? inUtc(parsed) : parsed;
  if (yearsFrom === undefined || !format.includes('%y')) return moment;
  return withValue('parsed', moment, (at) => {
    const centuries = sql`ceil((${yearsFrom} - year(${at})) / 100)::INTEGER`;
    const moved = sql`${at} + to_years(100 * ${centuries})`;
    // Moving a date to another century can make it invalid: 2000 had a 29 February, and 1900 had none.
    return sql`CASE WHEN day(${moved}) = day(${at}) THEN ${moved} END`;
  });
}

/**
 * Handles a time of day after a date whose format has none, as Oracle writes its TIMESTAMP (`14-MAR-25 10.30.00`). Such
 * text is rewritten with an ISO 8601 date and colons. Other text is unchanged.
 */
export function withIsoDay(text: Sql, spelling: DateFormat['spelling']): Sql {
  if (!spelling || /%[HI]/.test(spelling.format)) return text;
  const pattern = `^(${spelling.pattern}) +(\\d\\d?)[.:](\\d\\d)(?:[.:](\\d\\d))?(.*)$`;
  const parts = sql`regexp_extract(${text}, ${pattern}, ['day', 'hour', 'minute', 'second', 'rest'])`;
  const restated = withValue('dated', parts, (part) => {
    const day = sql`strftime(${inStatedFormat(sql`${part}['day']`, spelling)}, '%Y-%m-%d')`;
    return sql`${day} || ' ' || lpad(${part}['hour'], 2, '0') || ':' || ${part}['minute'] || ':' || lpad(${part}['second'], 2, '0') || ${part}['rest']`;
  });
  return sql`CASE WHEN ${matches(text, pattern)} THEN coalesce(${restated}, ${text}) ELSE ${text} END`;
}

/**
 * Splits a time into its text cut to microseconds, and the seventh to ninth decimal places as a number of nanoseconds.
 */
export function splitNanos(text: Sql): { micros: Sql; nanos: Sql } {
  return {
    micros: sql`regexp_replace(${text}, ${BEYOND_MICROS}, '\\1\\3')`,
    nanos: sql`rpad(regexp_extract(${text}, ${BEYOND_MICROS}, 2), 3, '0')::INTEGER`,
  };
}

/** The times of day that spreadsheets and databases most often write after a date, as a pattern and a format. */
const COMMON_CLOCKS = [
  [' (?:[01]?\\d|2[0-3]):[0-5]\\d', ' %H:%M'],
  [' (?:[01]?\\d|2[0-3]):[0-5]\\d:[0-5]\\d', ' %H:%M:%S'],
  [' (?:0?[1-9]|1[0-2]):[0-5]\\d [AP]M', ' %I:%M %p'],
  [' (?:0?[1-9]|1[0-2]):[0-5]\\d:[0-5]\\d [AP]M', ' %I:%M:%S %p'],
] as const;

type Branch = [when: Sql, then: Sql];

/** Parses the most common formats other than ISO 8601. `parseAnyFormat` gives the same, and takes five times as long. */
function commonFormats(text: Sql, notation: DateNotation, clock: boolean): Branch[] {
  if (notation === 'iso') return [];
  const withMonthName: Branch = [matches(text, `\\d\\d?-[A-Za-z]{3}-${YEAR}`), sql`try_strptime(${text}, '%d-%b-%Y')`];
  if (notation === 'evident') return [withMonthName];
  const dateFormat = notation === 'day-first' ? '%d-%m-%Y' : '%m-%d-%Y';
  const dashed = sql`replace(replace(${text}, '/', '-'), '.', '-')`;
  const numeric = [['', ''], ...(clock ? COMMON_CLOCKS : [])].map(([pattern, format]): Branch => [
    matches(text, YEAR_LAST + pattern),
    sql`try_strptime(${dashed}, ${dateFormat + format})`,
  ]);
  return [...numeric, withMonthName];
}

/** The text as a TIMESTAMP in UTC, or null if it does not fit. */
export function readMoment(text: Sql, { notation, clock, zoned, spelling }: TimeStyle): Sql {
  const branches: Branch[] = [];
  if (spelling) branches.push([matches(text, spelling.pattern), inStatedFormat(text, spelling)]);
  branches.push([matches(text, clock ? ISO_LOCAL : ISO_DATE), sql`try_cast(${text} AS TIMESTAMP)`]);
  if (zoned) branches.push([matches(text, ISO_ZONED), inUtc(sql`try_cast(${text} AS TIMESTAMPTZ)`)]);
  branches.push(...commonFormats(text, notation, clock));
  if (spelling && clock && !/%[HI]/.test(spelling.format)) {
    const timed = withValue('timed', withIsoDay(text, spelling), (iso) =>
      readMoment(iso, { notation: 'evident', clock, zoned }),
    );
    branches.unshift([matches(text, `${spelling.pattern} +\\d.*`), timed]);
  }
  if (notation !== 'iso') {
    const needsOtherType = matches(text, clock ? TIME_PATTERNS.zoned : TIME_PATTERNS.clock);
    branches.push([zoned ? sql`${text} IS NOT NULL` : sql`NOT ${needsOtherType}`, parseAnyFormat(text, notation)]);
  }
  return sql`CASE ${join(
    branches.map(([when, then]) => sql`WHEN ${when} THEN ${then}`),
    ' ',
  )} END`;
}

/** Whether the text of a time has a time of day, and whether it has an offset. */
export function partsOfTime(text: Sql, spelling: DateFormat['spelling']): Record<'hasClock' | 'hasOffset', Sql> {
  function hasPart(pattern: string, inFormat: RegExp): Sql {
    const inText = matches(withIsoDay(text, spelling), pattern);
    if (!spelling) return inText;
    return sql`CASE WHEN ${matches(text, spelling.pattern)} THEN ${inFormat.test(spelling.format)} ELSE ${inText} END`;
  }
  return {
    hasClock: hasPart(TIME_PATTERNS.clock, /%[HI]/),
    hasOffset: hasPart(TIME_PATTERNS.zoned, /%z|(?:Z|UTC|GMT)$/),
  };
}

/** Like `readMoment`, but a time without an offset is in the style's zone. A date alone is the start of its day there. */
export function readInZone(text: Sql, style: TimeStyle): Sql {
  const { zone, spelling } = style;
  if (zone === undefined) return readMoment(text, style);
  const { hasClock, hasOffset } = partsOfTime(text, spelling);
  return withValue('as_written', readMoment(text, style), (written) => {
    const inZone = sql`coalesce(${localToUtc(written, zone)}, CASE WHEN NOT ${hasClock} THEN ${startOfDay(written, zone)} END)`;
    const mayHaveOffset = style.zoned || spelling !== undefined;
    return mayHaveOffset ? sql`CASE WHEN ${hasOffset} THEN ${written} ELSE ${inZone} END` : inZone;
  });
}

/**
 * The offset that XML Schema allows after a date. Minutes are required, since `2025-03-01-08` more likely ends in an
 * hour or a code.
 */
const DAY_ZONE = '(?:Z|[+-](?:0\\d|1[0-4]):[0-5]\\d)';
/** A date with an offset, or midnight with an offset. */
const ZONED_DAY = `${ISO_DATE}(?:${DAY_ZONE}|[T ]00:00(?::00(?:\\.0+)?)? ?(?:Z|${OFFSET}))`;

function readDate(text: Sql, style: TimeStyle): Sql {
  const moment = readMoment(text, style);
  if (style.clock) return withValue('moment', moment, (at) => sql`CASE WHEN ${at}::DATE = ${at} THEN ${at}::DATE END`);
  const iso = style.notation === 'iso' && !style.spelling;
  return iso ? sql`CASE WHEN ${matches(text, ISO_DATE)} THEN try_cast(${text} AS DATE) END` : sql`(${moment})::DATE`;
}

/**
 * The text as a date or a timestamp, or null if it does not fit. For a date, the only time of day that fits is
 * midnight.
 */
export function readTime(text: Sql, type: DataType, style: TimeStyle): Sql {
  if (type.kind !== 'timestamp') {
    // Keep the date as written, even if that moment falls on another day in UTC.
    const asWritten = sql`CASE WHEN ${matches(text, ZONED_DAY)} THEN try_cast(${text}[1:10] AS DATE) END`;
    return style.known ? sql`coalesce(${readDate(text, style)}, ${asWritten})` : readDate(text, style);
  }
  if (type.nanos) {
    const { micros, nanos } = splitNanos(text);
    const whole = withValue('micros', micros, (cut) => readInZone(cut, style));
    return sql`make_timestamp_ns(try_cast(epoch_us(${whole})::HUGEINT * 1000 + ${nanos} AS BIGINT))`;
  }
  const moment = readInZone(text, style);
  const midnight = inUtc(sql`try_cast(${text}[1:10] || ' 00:00:00' || ${text}[11:] AS TIMESTAMPTZ)`);
  const rare = sql`CASE WHEN ${matches(text, END_OF_TIME)} THEN TIMESTAMP '9999-12-31 23:59:59.999999'
    WHEN ${matches(text, `${ISO_DATE}${DAY_ZONE}`)} THEN ${midnight} END`;
  const value = style.known ? sql`coalesce(${moment}, ${rare})` : moment;
  return type.zoned ? sql`make_timestamptz(epoch_us(${value}))` : value;
}

/** A faster way to parse a column that has only ISO dates. Undefined for any other column. */
export function dateShortcut(text: Sql, { notation, spelling }: TimeStyle): Shortcut | undefined {
  if (notation !== 'iso' || spelling) return undefined;
  return {
    guess: sql`try_cast(${text} AS DATE)`,
    holds: (guess) => sql`${guess}::VARCHAR = ${text} AND strlen(${text}) = ${'yyyy-MM-dd'.length}`,
  };
}
