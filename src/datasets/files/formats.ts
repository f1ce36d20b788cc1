import { didYouMean } from '../../config/validate';
import type { DatasetSpec, Pin, PinnedFile } from '../../model/dataset';
import { InputError } from '../../model/errors';
import type { Engine } from '../../sql/engine';
import { fetchFiles } from '../../storage/files';
import { relativeLocation, withoutSecrets } from '../../storage/location';
import type { Source } from '../source';
import { readCsv } from './csv';
import type { FilePiece, LocalFile, ReadFiles } from './file-format';
import { findFiles, splitGlob } from './find';
import { withPartitions } from './hive';
import { readJson } from './json';
import { readParquetPieces } from './parquet';
import { firstBytes } from './plain-text';

interface FileFormat {
  /** The first is the format's name. All may be given as `format`, and are known as extensions. */
  names: [string, ...string[]];
  read: ReadFiles;
  /** How such a file begins. */
  magic?: RegExp;
  cheap?: boolean;
}

const CSV: FileFormat = { names: ['csv', 'psv'], read: readCsv };

const FORMATS: FileFormat[] = [
  CSV,
  { names: ['tsv', 'tab'], read: readCsv },
  { names: ['parquet', 'parq', 'pq'], read: readParquetPieces, magic: /^PAR1/, cheap: true },
  { names: ['json'], read: readJson, magic: /^\s*(\[\s*[{\]]|\{\s*")/ },
  { names: ['jsonl', 'ndjson'], read: readJson },
  {
    names: ['arrow', 'arrows', 'feather', 'ipc'],
    read: async (...given) => (await import('./arrow-file.js')).readArrow(...given),
    magic: /^ARROW1/,
    cheap: true,
  },
  {
    names: ['xlsx', 'xlsm', 'xls'],
    read: async (...given) => (await import('./xlsx.js')).readXlsx(...given),
    magic: /^PK\p{Cc}/u,
  },
];

/** The format of files whose names do not tell. Their first bytes do, once they are on this machine. */
const UNKNOWN = 'file';

/** Each file that is read apart adds to the query. */
const MOST_FILES_APART = 100;

const formatNamed = (name = ''): FileFormat | undefined =>
  FORMATS.find(({ names }) => names.includes(name.toLowerCase()));

function formatOfNames(files: readonly PinnedFile[], dataset: string): string {
  const examples = new Map<string, string>();
  for (const { location } of files) {
    const extension = /\.(\w+)$/.exec(location.replace(/\.(gz|gzip|zst|zstd)$/i, ''))?.[1];
    examples.set(formatNamed(extension)?.names[0] ?? UNKNOWN, withoutSecrets(location));
  }
  if (examples.size === 1) return [...examples.keys()].join();
  throw new InputError(
    `${dataset} holds files of several formats, such as ${[...examples.values()].join(' and ')}. ` +
      'Pick the right ones with a pattern such as *.csv, or set the option format.',
  );
}

/** `otherFormats` are the names of the dataset kinds, for the message about an unknown format. */
export async function pinFiles(spec: DatasetSpec, otherFormats: readonly string[]): Promise<Pin> {
  const stated = formatNamed(spec.format)?.names[0];
  if (spec.format !== undefined && !stated) {
    const known = [...FORMATS.map(({ names }) => names[0]), ...otherFormats];
    throw new InputError(
      `"${spec.format}" is not a format.${didYouMean(spec.format, known)} The formats are: ${known.join(', ')}.`,
    );
  }
  const files = await findFiles(spec.path);
  return { format: stated ?? formatOfNames(files, withoutSecrets(spec.path)), files };
}

async function formatOfContent([file]: readonly LocalFile[]): Promise<FileFormat> {
  const start = file ? (await firstBytes(file.path, 64)).toString() : '';
  return FORMATS.find(({ magic }) => magic?.test(start)) ?? CSV;
}

export async function openFiles(engine: Engine, spec: DatasetSpec, pin: Pin): Promise<Source> {
  const locations = pin.files.map(({ location }) => location);
  const paths = await fetchFiles(engine, locations);
  const files = locations.map((location, at) => ({ name: withoutSecrets(location), path: paths[at] ?? location }));
  const format = formatNamed(pin.format) ?? (await formatOfContent(files));
  const warnings: string[] = [];
  const read = (some: LocalFile[]): Promise<FilePiece[]> =>
    format.read(engine, some, { ...spec, format: format.names[0] }, (text) => warnings.push(text));
  const name = withoutSecrets(spec.path);
  const root = files.every((file) => file.name.startsWith(name)) ? name : splitGlob(name).folder;
  const sourceOf = (pieces: FilePiece[]): Source => ({
    name,
    pieces: pieces.map((piece) => withPartitions(piece, (file) => relativeLocation(root, file.name))),
    warnings: [...new Set(warnings)],
    cheap: format.cheap ?? false,
  });

  const pooled = await read(files);
  const filled = new Set(pooled.flatMap((piece) => piece.files.map((file) => file.name)));
  async function apart(): Promise<Source> {
    const pieces: FilePiece[] = [];
    for (const file of files.filter((each) => filled.has(each.name))) pieces.push(...(await read([file])));
    return sourceOf(pieces);
  }
  return { ...sourceOf(pooled), ...(filled.size > pooled.length && filled.size <= MOST_FILES_APART && { apart }) };
}
