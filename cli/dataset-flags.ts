import { type Command, InvalidArgumentError } from 'commander';
import { inlineConfig } from '../src/config/config-file';
import { validate } from '../src/config/validate';
import { splitItems } from '../src/datasets/parse-type';
import { datasetSchema } from '../src/datasets/spec';
import type { DatasetSpec } from '../src/model/dataset';
import { InputError } from '../src/model/errors';
import { wholeNumber } from './flag-values';

type Pairs = [string, string][];

export interface DatasetFlags extends Pick<
  DatasetSpec,
  'format' | 'delimiter' | 'quote' | 'escape' | 'encoding' | 'skip' | 'version' | 'table' | 'query' | 'where'
> {
  nullValues?: string[];
  dateFormat?: string;
  timeZone?: string;
  decimalSeparator?: string;
  sheet?: string;
  rename?: Pairs;
  type?: Pairs;
  types?: string;
}

/** A parser for a repeatable flag that takes `a=b`, or `a=b,c=d`. */
function pairs(example: string): (text: string, earlier?: Pairs) => Pairs {
  return (text, earlier = []) => {
    const items = splitItems(text);
    const added = (items.every((item) => item.includes('=')) ? items : [text]).map((item): [string, string] => {
      const [, left, right] = /^(.+)=(.+)$/s.exec(item) ?? [];
      if (!left || !right) throw new InvalidArgumentError(`Write it as ${example}.`);
      return [left.trim(), right.trim()];
    });
    return [...earlier, ...added];
  };
}

export function addDatasetFlags(command: Command): Command {
  const words = (text: string, earlier: string[] = []): string[] => [...earlier, ...text.split(',')];
  return command
    .optionsGroup('Reading datasets:')
    .option('--format <name>', 'csv, tsv, parquet, json, jsonl, arrow, xlsx or delta (default: from the path)')
    .option('--delimiter <character>', 'between CSV fields (default: found in each file)')
    .option('--quote <character>', 'around CSV fields, or "none" (default: a double quote)')
    .option('--escape <character>', 'before a quote inside a quoted field (default: the quote)')
    .option('--encoding <name>', 'of text files, such as windows-1252 (default: utf-8)')
    .option('--skip <lines>', 'lines above the header (default: found in each file)', wholeNumber())
    .option('--null-values <words>', 'words that mean null, such as NULL,NA', words)
    .option('--date-format <format>', 'day-first, month-first, or a format such as dd/MM/yyyy')
    .option('--decimal-separator <character>', '"." or "," (default: found in each file)')
    .option('--sheet <name>', 'the sheet of a workbook, by name or by number from 1')
    .option('--version <n>', 'the version of a Delta table (default: the latest)', wholeNumber())
    .option('--time-zone <zone>', "the writer's, for Delta partition values and old Spark files (default: UTC)")
    .option('--table <name>', 'the table of a database')
    .option('--query <sql>', 'a query on a database')
    .option('--where <condition>', 'read only the rows for which this SQL condition holds')
    .option('--rename <old=new>', 'rename a column (repeatable)', pairs('old=new'))
    .option('--type <column=type>', 'declare a type (repeatable)', pairs('zip=string'))
    .option('--types <string>', '"string" reads every column as text')
    .optionsGroup('Options:');
}

export function datasetFromFlags(path: string, flags: DatasetFlags): DatasetSpec {
  if (flags.type && flags.types) throw new InputError('Give either --type or --types, not both.');
  const { format, delimiter, quote, escape, encoding, skip, sheet, version, table, query, where } = flags;
  const settings = {
    ...{ path, format, delimiter, quote, escape, encoding, skip, sheet, version, table, query, where },
    'null-values': flags.nullValues,
    'date-format': flags.dateFormat,
    'time-zone': flags.timeZone,
    'decimal-separator': flags.decimalSeparator,
    rename: flags.rename && Object.fromEntries(flags.rename),
    types: flags.type ? Object.fromEntries(flags.type) : flags.types,
  };
  const given = Object.entries(settings).filter(([, value]) => value !== undefined);
  return validate(datasetSchema, inlineConfig(Object.fromEntries(given), 'The command line'));
}
