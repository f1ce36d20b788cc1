// The one way from a cell of a text column to the number or time that it stands for. Each gives null for other text.
import { type DataType, spellingOf } from '../../model/data-type';
import { commonContent } from '../../model/spelling';
import { NUMBER_TEXT } from '../../model/text';
import { sql, type Sql } from '../sql';
import { withValue } from '../with-value';
import { parseDateFormat } from './date-format';
import { canonical, loosened, NUMBER_PATTERNS, type NumberNotation } from './numbers';
import { matches } from './patterns';
import { plainDigits } from './plain-digits';
import { readMoment, splitNanos, TIME_PATTERNS } from './times';

/** Such as 02134 and +49, which are codes unless something says that they are numbers. */
export const CODE = '[-+]?0\\d.*|\\+.*|\\d+[eE]\\d+';

/** The number, written with a point and without separators. It may have a plus, leading zeros or an exponent. */
export function numberInText(text: Sql, type: DataType): Sql {
  const { numbers } = spellingOf(type);
  const asItIs = numbers === 'plain' || numbers === 'point' ? NUMBER_TEXT.source : '[-+]?\\d+';
  const respelled = withValue('loose', loosened(text), (loose) => {
    const inNotation = (notation: NumberNotation): Sql =>
      sql`CASE WHEN ${matches(loose, NUMBER_PATTERNS[notation])} THEN ${canonical(loose, notation)} END`;
    return numbers === 'unsure' ? unlessTheyDiffer(inNotation('point'), inNotation('comma')) : inNotation(numbers);
  });
  return sql`CASE WHEN ${matches(text, asItIs)} THEN ${text} ELSE ${respelled} END`;
}

function unlessTheyDiffer(a: Sql, b: Sql): Sql {
  return withValue(
    'both',
    sql`[${a}, ${b}]`,
    (both) => sql`CASE WHEN coalesce(${both}[1] = ${both}[2], true) THEN coalesce(${both}[1], ${both}[2]) END`,
  );
}

/** The time as a TIMESTAMP in UTC, without its nanoseconds. */
export function timeInText(text: Sql, type: DataType): Sql {
  const { order, format, yearsFrom } = spellingOf(type);
  const { spelling } = parseDateFormat(format, yearsFrom);
  const thorough = withValue('micros', splitNanos(text).micros, (cut) => {
    const rare = `${TIME_PATTERNS.isoDate}[T ](?:24:00:00|\\d\\d:\\d\\d:[\\d.]+ [A-Za-z]+/[\\w/+-]+)`;
    return sql`CASE WHEN ${matches(cut, rare)} THEN TRY(CAST(${cut} AS TIMESTAMPTZ))::TIMESTAMP
      ELSE ${readMoment(cut, { notation: order ?? 'evident', clock: true, zoned: true, spelling })} END`;
  });
  if (spelling) return thorough;
  return sql`CASE WHEN ${matches(text, TIME_PATTERNS.isoLocal)} THEN try_cast(${text} AS TIMESTAMP) ELSE ${thorough} END`;
}

/** The time as nanoseconds since 1970. */
export function nanosInText(text: Sql, type: DataType): Sql {
  return sql`(epoch_us(${timeInText(text, type)})::HUGEINT * 1000 + ${splitNanos(text).nanos})`;
}

/** What two columns of text both hold, but for a few values. */
export function sharedContent(types: readonly DataType[]): 'numbers' | 'times' | undefined {
  const content = types.every(({ kind }) => kind === 'text') && commonContent(types.map(spellingOf));
  return content === 'numbers' || content === 'times' ? content : undefined;
}

/** Text that is the same for cells with the same value. One without a value keeps its spelling, behind a mark. */
export function valueText(text: Sql, type: DataType, content: 'numbers' | 'times'): Sql {
  const value =
    content === 'times'
      ? sql`${nanosInText(text, type)}::VARCHAR`
      : sql`CASE WHEN NOT ${matches(text, CODE)} THEN ${plainDigits(numberInText(text, type))} END`;
  return sql`coalesce(${value}, '?' || ${text})`;
}
