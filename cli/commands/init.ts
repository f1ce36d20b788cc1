import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import type { Command } from 'commander';
import { inlineConfig } from '../../src/config/config-file';
import { validate } from '../../src/config/validate';
import { substitute } from '../../src/config/variables';
import { codeOf, InputError } from '../../src/model/errors';
import { harmless, plural, shellWord } from '../../src/model/text';
import { draftJob } from '../../src/profile/draft-job';
import { jobText, proposedLines } from '../../src/profile/job-text';
import { withEngine } from '../../src/sql/engine';
import { schemeOf, withoutSecrets } from '../../src/storage/location';
import { locationShape } from '../../src/table/locate';
import { addDatasetFlags, type DatasetFlags, datasetFromFlags } from '../dataset-flags';
import { addEngineFlags, type EngineFlags, engineOptions } from '../engine-flags';
import { names } from '../flag-values';
import { withQueryProgress } from '../status-line';
import { examples, note, print, printJson } from '../terminal';

interface Flags extends DatasetFlags, EngineFlags {
  key?: string[];
  name?: string;
  out?: string;
  force?: boolean;
  json?: boolean;
}

const SCHEMA = join(__dirname, '../../../schemas/job.json');

/** The last part of the path that says something once dates, part numbers and extensions are gone. */
function nameFrom(path: string): string {
  const stems = path.split(/[\\/]/).map((part) =>
    part
      .replace(/\..*|^part-.*|^\w+=.*|(19|20)\d\d[-_]?\d\d[-_]?\d\d.*/gs, '')
      .replace(/[^\p{L}\p{N}_]+/gu, '-')
      .slice(0, 60)
      .replace(/^[-_]+|[-_]+$/g, ''),
  );
  return stems.findLast(Boolean) ?? 'job';
}

const pathFrom = (folder: string, path: string): string => relative(folder, path).split(sep).join('/') || '.';

async function run(path: string, flags: Flags): Promise<void> {
  if (withoutSecrets(path) !== path && !path.includes('${')) {
    throw new InputError(
      `${withoutSecrets(path)} has a password or a query string, which would be written to the job file. ` +
        "Put the address in an environment variable, and give '${NAME}' here.",
    );
  }
  const spec = datasetFromFlags(path, flags);
  const read = substitute(path);
  const given =
    flags.name ?? nameFrom(flags.table?.split('.').at(-1) ?? (schemeOf(read) ? withoutSecrets(read) : resolve(read)));
  const name = validate(locationShape.name, inlineConfig(given, '--name'));
  const file = flags.out ?? `${name}.yaml`;
  if (!/\.ya?ml$/i.test(file) || resolve(file) === resolve(read)) {
    throw new InputError(`The job file is YAML, so --out ${file} must end in .yaml and not be the export.`);
  }
  const folder = dirname(resolve(file));

  const draft = await withQueryProgress('Profiling', (onProgress) =>
    withEngine({ ...engineOptions(flags), onProgress }, (engine) =>
      draftJob(engine, { ...spec, path: read }, flags.key),
    ),
  );
  const asGiven = schemeOf(path) || isAbsolute(path) || path.startsWith('${');
  const source = { ...spec, path: asGiven ? path : pathFrom(folder, resolve(path)) };
  const text = jobText({ name, source, schema: pathFrom(folder, SCHEMA) }, draft);
  await mkdir(folder, { recursive: true });
  await writeFile(file, text, { flag: flags.force ? 'w' : 'wx' }).catch((error: unknown) => {
    if (codeOf(error) !== 'EEXIST') throw error;
    throw new InputError(`${file} exists already. Name another file with --out, or replace it with --force.`);
  });

  for (const warning of draft.warnings) note(`warning: ${warning}`);
  if (flags.json) return printJson({ file, name, ...draft });
  const lines = [
    `Wrote ${file}, from ${plural(draft.rows, 'row')}.`,
    `  Key        ${draft.key.join(', ')}`,
    `  Types      ${plural(Object.keys(draft.types).length, 'column')} pinned`,
    `  Checks     ${draft.checks.map((check) => check['check-id']).join(', ')}`,
    ...(draft.sensitive.length > 0 ? [`  Sensitive  ${draft.sensitive.join(', ')}`] : []),
    ...proposedLines(draft).map(({ line }) => `  Proposed   ${line}`),
    `Look it over, above all the key. Then: reconcile run ${shellWord(file)}`,
  ];
  print(lines.map(harmless).join('\n'));
}

export function register(program: Command): void {
  const command = program
    .command('init')
    .description('Write a job file from a sample export: its key, its types and checks that it passes')
    .argument('<export>', 'a file, glob, folder or URL that holds one export')
    .option('-k, --key <columns>', 'what identifies a row (default: found in the export)', names)
    .option('--name <name>', "the job's name (default: from the export's)")
    .option('--out <file>', 'the job file to write (default: <name>.yaml)')
    .option('--force', 'replace that file if it exists')
    .option('--json', 'print what was found as JSON');
  addEngineFlags(addDatasetFlags(command))
    .addHelpText(
      'after',
      examples('init exports/customers.csv', 'init orders.csv --key order_id,line --out jobs/orders.yaml'),
    )
    .action(run);
}
