/**
 * How a column of text writes the numbers and dates that it has. Whatever needs such a cell as a value reads it by
 * this, so that `1.234` and `01/02/2025` mean what they would mean if the column had a type.
 */
export interface Spelling {
  /** The decimal mark. `plain`: nothing speaks for either. `unsure`: a number that has two meanings is not read. */
  numbers: 'plain' | 'point' | 'comma' | 'unsure';
  /** Of dates that end in the year. Without one, only those that have one meaning are read. */
  order?: 'day-first' | 'month-first';
  /** The options `date-format` and `two-digit-years-from`. */
  format?: string;
  yearsFrom?: number;
  /** What the values are, but for a few such as `n/a`. `nothing`: it has only such values. */
  holds: 'numbers' | 'times' | 'text' | 'nothing';
}

/** Of text that comes with a type, as from Parquet or a database. */
export const PLAIN_SPELLING: Spelling = { numbers: 'plain', holds: 'text' };

export function isPlainSpelling({ numbers, order, format, holds }: Spelling): boolean {
  return numbers === 'plain' && holds === 'text' && order === undefined && format === undefined;
}

function only<T>(values: readonly T[]): T | undefined {
  return new Set(values).size === 1 ? values[0] : undefined;
}

export function commonContent(spellings: readonly Spelling[]): Spelling['holds'] {
  const contents = spellings.map(({ holds }) => holds).filter((holds) => holds !== 'nothing');
  return contents.length === 0 ? 'nothing' : (only(contents) ?? 'text');
}

/** One spelling for a column that several files make up. Where they contradict each other, it settles nothing. */
export function commonSpelling(spellings: readonly Spelling[]): Spelling {
  const notations = spellings.map(({ numbers }) => numbers);
  const marks = notations.filter((notation) => notation === 'point' || notation === 'comma');
  return {
    ...spellings[0],
    numbers: only(marks) ?? (notations.every((notation) => notation === 'plain') ? 'plain' : 'unsure'),
    order: only(spellings.flatMap(({ order }) => order ?? [])),
    holds: commonContent(spellings),
  };
}
