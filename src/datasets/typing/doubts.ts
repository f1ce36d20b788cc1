// What is said about a column whose values could be read in another way.
import { type DataType, isInstant, isNumber } from '../../model/data-type';
import type { DatasetSpec } from '../../model/dataset';
import { type DateFormat, DEFAULT_YEARS_FROM } from '../../sql/reading/date-format';
import type { Findings } from './infer';

/** Why the values could not be read although each looks like a number or a date. */
export function doubtOf({ shapes, numbers, dates }: Findings, wanted: DataType | undefined): string | undefined {
  const telling = shapes.filter(({ oddity }) => oddity !== 'placeholder' && oddity !== 'total');
  const dateLike = wanted
    ? isInstant(wanted)
    : telling.every((shape) => shape.dayFirst || shape.monthFirst || shape.shortYear);
  const numberLike = wanted ? isNumber(wanted) : telling.every((shape) => shape.point ?? shape.comma);
  if (dateLike && dates.ambiguous) {
    return 'its dates could be day-first or month-first. Say which with the option date-format, such as dd/MM/yyyy';
  }
  if (dateLike && shapes.some((shape) => shape.shortYear && !dates.fitting.includes(shape))) {
    return 'its dates have two-digit years. Say how to read them with the option date-format, such as dd/MM/yy';
  }
  if (numberLike && numbers.ambiguous) {
    return 'a mark before three digits could set off decimals or thousands. Say which with the option decimal-separator';
  }
  return undefined;
}

/** What was assumed in order to read the values, where neither the file nor an option says so. */
export function guessesOf(
  { shapes, numbers, asText }: Findings,
  type: DataType,
  { spec, format, delimiter }: { spec: DatasetSpec; format: DateFormat; delimiter?: string },
): string[] {
  const guesses: string[] = [];
  const asNumbers = isNumber(type) || asText.spelling.holds === 'numbers';
  const grouped = shapes.some(({ comma, examples }) => comma && examples.some((each) => /\d[^\d,]\d{3},/.test(each)));
  if (asNumbers && numbers.notation === 'comma' && delimiter === ',' && !grouped && !spec['decimal-separator']) {
    guesses.push(
      'was read with a decimal comma, though a value such as "1,2" could be a list. ' +
        'Confirm it with the option decimal-separator, or declare the column as string under types',
    );
  }
  const { format: codes = '', yearsFrom } = format.spelling ?? {};
  const asTimes = isInstant(type) || asText.spelling.holds === 'times';
  if (asTimes && codes.includes('%y') && yearsFrom === undefined && shapes.some(({ stated }) => stated)) {
    guesses.push(
      `has two-digit years, which were read as ${DEFAULT_YEARS_FROM} to ${DEFAULT_YEARS_FROM + 99}. ` +
        'Say which hundred years they mean with the option two-digit-years-from',
    );
  }
  return guesses;
}
