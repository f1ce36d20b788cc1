import type {
  ColumnComparison,
  ComparisonResult,
  ControlTotals,
  SampleRow,
  SharedColumn,
  Totals,
} from '../model/comparison-result';
import { formatCount, harmless, plural } from '../model/text';
import { type Cell, textTable } from './text-table';

/** How the report is laid out. */
export interface ComparisonTextOptions {
  /** What to call the two datasets. */
  names?: { base: string; compare: string };
  /** Lists the columns that are equal, too. */
  allColumns?: boolean;
  /** The most columns that a sample of whole rows shows. Default: 10. */
  sampleColumns?: number;
}

const LISTED_GROUPS = 20;

const section = (title: string, ...parts: (string | false)[]): string => {
  const body = parts.filter(Boolean).join('\n\n');
  return body && `${title}\n${'='.repeat(title.length)}\n${body}`;
};

function facts(...lines: [label: string, value: string | number][]): string {
  const width = Math.max(...lines.map(([label]) => label.length));
  const spell = (value: string | number): string => (typeof value === 'number' ? formatCount(value) : harmless(value));
  return lines.map(([label, value]) => `${`${label}:`.padEnd(width + 2)}${spell(value)}`).join('\n');
}

const counted = (names: readonly string[]): string =>
  names.length > 0 ? `${formatCount(names.length)} (${names.join(', ')})` : '0';

const bothNames = ({ base, compare }: SharedColumn): string => (base === compare ? base : `${base} = ${compare}`);

/** Quotes text that would otherwise look like null, or whose ends could not be seen. */
function valueText(value: unknown): string {
  const plain = typeof value === 'string' && !/^(null)?$|^[\s"]|\s$/.test(value);
  return plain ? value : JSON.stringify(value ?? null);
}

/** Long texts are shown from just before their first difference, since a table cuts them short. */
function contrast(base: unknown, compare: unknown): [string, string] {
  const [a, b] = [[...valueText(base)], [...valueText(compare)]];
  const shared = a.findIndex((character, at) => character !== b[at]);
  const start = (shared < 0 ? a.length : shared) - 20;
  const from = (text: string[]): string => (start > 20 ? `…${text.slice(start).join('')}` : text.join(''));
  return [from(a), from(b)];
}

/** Rounded down, so that only a perfect match shows as 100%. */
const percent = (part: number, whole: number): string => `${(Math.floor((part * 10_000) / whole) / 100).toFixed(2)}%`;

/** The outcome in one sentence. */
export function comparisonVerdict(result: ComparisonResult): string {
  const { rows, columns } = result;
  if (result.matches) return `The datasets match: ${plural(rows.equal, 'row')}.`;
  const findings: [number, string, string][] = [
    [rows.unequal, 'unequal row', ''],
    [rows.onlyInBase, 'row', ' only in base'],
    [rows.onlyInCompare, 'row', ' only in compare'],
    [rows.unpairedInBase + rows.unpairedInCompare, 'repeated row', ' without a partner'],
    [result.columnsOnlyInBase.length, 'column', ' only in base'],
    [result.columnsOnlyInCompare.length, 'column', ' only in compare'],
    [columns.filter((column) => !column.comparable).length, 'column', ' that cannot be compared'],
  ];
  const list = findings.flatMap(([count, noun, rest]) => (count > 0 ? [plural(count, noun) + rest] : [])).join(', ');
  const subset = result.subset ? ' Compare is a subset of base.' : '';
  return `The datasets differ${result.passed ? ', within what is allowed' : ''}: ${list}.${subset}`;
}

function columnSummary(result: ComparisonResult): string {
  const shared = [...result.key, ...result.columns];
  const retyped = shared.filter((column) => column.baseType !== column.compareType);
  const incomparable = result.columns.filter((column) => !column.comparable);
  const note = (column: SharedColumn): string =>
    incomparable.some((other) => other === column) ? 'cannot be compared: declare a type, or ignore it' : '';
  return [
    section(
      'Column Summary',
      facts(
        ['In common', shared.length],
        ['With different types', retyped.length],
        ['Only in base', counted(result.columnsOnlyInBase)],
        ['Only in compare', counted(result.columnsOnlyInCompare)],
        ['Ignored', counted(result.ignoredColumns)],
      ),
    ),
    section(
      'Schema Differences',
      retyped.length > 0 &&
        textTable(
          ['Base column', 'Compare column', 'Base type', 'Compare type', ...(incomparable.length > 0 ? ['Note'] : [])],
          retyped.map((column) => [column.base, column.compare, column.baseType, column.compareType, note(column)]),
        ),
    ),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function rowSummary({ rows, key }: ComparisonResult): string {
  return section(
    'Row Summary',
    facts(['Paired on', key.length > 0 ? key.map(bothNames).join(', ') : 'whole rows']),
    textTable(
      ['', 'Base', 'Compare'],
      [
        ['Rows', rows.base, rows.compare],
        ['In common', rows.common, rows.common],
        ['Only on this side', rows.onlyInBase, rows.onlyInCompare],
        ['Repeats without a partner', rows.unpairedInBase, rows.unpairedInCompare],
        ['Duplicates', rows.duplicatesInBase, rows.duplicatesInCompare],
      ],
    ),
  );
}

function columnComparison({ columns }: ComparisonResult): string {
  const count = (holds: (column: ColumnComparison) => boolean): number => columns.filter(holds).length;
  const ruled = columns.filter((column) => column.absTol ?? column.relTol ?? column.timeTol ?? column.comparator);
  return section(
    'Column Comparison',
    facts(
      ['With unequal values', count((column) => column.mismatches > 0)],
      ['With all values equal', count((column) => column.comparable && column.mismatches === 0)],
      ['Cannot be compared', counted(columns.filter((column) => !column.comparable).map(bothNames))],
      ['Unequal values in all', columns.reduce((sum, column) => sum + column.mismatches, 0)],
    ),
    ruled.length > 0 &&
      textTable(
        ['Column', 'abs-tol', 'rel-tol', 'time-tol', 'Comparator', 'Max diff'],
        ruled.map((column) => [
          column.base,
          column.absTol,
          column.relTol,
          column.timeTol,
          column.comparator,
          column.maxDiff,
        ]),
      ),
  );
}

function columnTable({ columns, rows }: ComparisonResult, all = false): string {
  const listed = columns.filter(
    (column) => column.comparable && (all || column.mismatches + column.knownDifferences > 0),
  );
  return section(
    all ? 'All Compared Columns' : 'Columns with Unequal Values',
    listed.length > 0 &&
      textTable(
        [
          'Base column',
          'Compare column',
          'Base type',
          'Compare type',
          'Matches',
          'Known',
          'Mismatches',
          'Match rate',
          'Max diff',
          'Null diff',
        ],
        listed.map((column) => [
          ...[column.base, column.compare, column.baseType, column.compareType],
          ...[column.matches, column.knownDifferences, column.mismatches],
          rows.common > 0 ? percent(rows.common - column.mismatches, rows.common) : '',
          ...[column.maxDiff, column.nullMismatches],
        ]),
      ),
  );
}

function explanations({ columns }: ComparisonResult): string {
  const lines = columns.flatMap(({ base, explanation, mismatches }) => {
    if (!explanation) return [];
    const share = `${formatCount(explanation.mismatches)} of ${plural(mismatches, 'mismatch', 'mismatches')}`;
    const finding = `${base}: ${explanation.description} (${share}, ${percent(explanation.mismatches, mismatches)}).`;
    return [finding, ...(explanation.option ? [`  To accept: ${explanation.option}`] : [])];
  });
  return section('Explanations', lines.map(harmless).join('\n'));
}

function totalsText({ groups, ...overall }: ControlTotals): string {
  const lines = ({ rows, sums }: Totals): Cell[][] =>
    [{ column: '(rows)', ...rows }, ...sums].map(({ column, base, compare, difference }) =>
      [column, base, compare, difference].map(String),
    );
  const header = ['Total', 'Base', 'Compare', 'Difference'];
  const listed = groups?.listed.slice(0, LISTED_GROUPS) ?? [];
  return section(
    'Control Totals',
    textTable(header, lines(overall)),
    groups !== undefined &&
      harmless(
        `By ${groups.by.join(', ')}: totals differ in ${formatCount(groups.unequal)} of ${plural(groups.count, 'group')}.`,
      ) + (groups.count > listed.length ? ` These are the first ${listed.length}, with those that differ on top.` : ''),
    groups !== undefined &&
      textTable(
        [...groups.by, ...header],
        listed.flatMap((totals) =>
          lines(totals).map((line) => [...groups.by.map((name) => valueText(totals.group[name])), ...line]),
        ),
      ),
  );
}

function valueSamples({ columns }: ComparisonResult): string {
  const tables = columns.map(({ base, compare, samples }) => {
    const key = Object.keys(samples[0]?.key ?? {});
    const rows = samples.map((row) => [
      ...key.map((name) => valueText(row.key[name])),
      ...contrast(row.base, row.compare),
    ]);
    return rows.length > 0 && textTable([...key, `${base} (base)`, `${compare} (compare)`], rows);
  });
  return section('Sample Rows with Unequal Values', ...tables);
}

function rowSample(title: string, rows: readonly SampleRow[], most = 10): string {
  const names = Object.keys(rows[0] ?? {});
  const shown = names.slice(0, most);
  return section(
    `Sample Rows ${title}`,
    rows.length > 0 &&
      textTable(
        shown,
        rows.map((row) => shown.map((name) => valueText(row[name]))),
      ),
    names.length > shown.length && `Not shown: ${plural(names.length - shown.length, 'more column')}.`,
  );
}

/** The report that `reconcile compare` prints. It ends with the verdict, which is where a terminal leaves the eye. */
export function comparisonText(result: ComparisonResult, options: ComparisonTextOptions = {}): string {
  const { names, sampleColumns } = options;
  const { rows, samples } = result;
  return [
    names && facts(['Base', names.base], ['Compare', names.compare]),
    columnSummary(result),
    rowSummary(result),
    section(
      'Row Comparison',
      facts(['With some columns unequal', rows.unequal], ['With all columns equal', rows.equal]),
    ),
    columnComparison(result),
    columnTable(result, options.allColumns),
    explanations(result),
    result.totals && totalsText(result.totals),
    valueSamples(result),
    rowSample('Only in Base', samples.onlyInBase, sampleColumns),
    rowSample('Only in Compare', samples.onlyInCompare, sampleColumns),
    rowSample('Repeated in Base, without a Partner', samples.unpairedInBase, sampleColumns),
    rowSample('Repeated in Compare, without a Partner', samples.unpairedInCompare, sampleColumns),
    comparisonVerdict(result),
  ]
    .filter(Boolean)
    .join('\n\n');
}
