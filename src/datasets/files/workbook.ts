import { posix } from 'node:path';
import { InputError, present } from '../../model/errors';
import { LIMITS } from '../limits';
import type { LocalFile } from './file-format';
import { type Cell, cellsOf, isTimeFormat, type Shared, stringOf } from './workbook-cells';
import { type XmlElement, xmlElements } from './xml';
import { zipEntries } from './zip';

export interface Sheet {
  name: string;
  /** The rows that have a value, numbered from 1 as the sheet shows them. */
  rows(): AsyncIterable<{ number: number; cells: Cell[] }>;
}

/** The sheets in the order of their tabs. Only their shared strings are held in memory. */
export async function openWorkbook(file: LocalFile): Promise<Sheet[]> {
  const entries = await zipEntries(file);
  if (entries.reduce((sum, { size }) => sum + size, 0) > LIMITS.workbookBytes) {
    throw new InputError(
      `${file.name} unpacks to more than ${LIMITS.workbookBytes / 1e6} MB, the limit for a workbook. Save the sheet as CSV.`,
    );
  }
  function elements(target: string | undefined, ...names: string[]): AsyncIterable<XmlElement> {
    const path = posix.resolve('/xl', target ?? '').toLowerCase();
    const entry = entries.find(({ name }) => `/${name.toLowerCase()}` === path);
    return xmlElements(present(entry, path).read(), ...names);
  }

  const targets = new Map<string | undefined, string | undefined>();
  const shared: Shared = { strings: [], timeStyles: [], from1904: false };
  for await (const { attributes } of elements('_rels/workbook.xml.rels', 'Relationship')) {
    const { Id, Type, Target } = attributes;
    targets.set(Id, Target);
    if (Type?.endsWith('/styles')) shared.timeStyles = await timeStyles(elements(Target, 'numFmts', 'cellXfs'));
    // Some programs name the part although they have no strings to put in it.
    if (!Type?.endsWith('/sharedStrings') || !entries.some(({ name }) => /sharedStrings/i.test(name))) continue;
    for await (const item of elements(Target, 'si')) shared.strings.push(stringOf(item));
  }

  async function* rowsOf(target: string | undefined): ReturnType<Sheet['rows']> {
    let number = 0;
    for await (const row of elements(target, 'row')) {
      number = Number(row.attributes.r ?? number + 1);
      const cells = cellsOf(row, shared);
      if (cells.length > 0) yield { number, cells };
    }
  }
  const sheets: Sheet[] = [];
  for await (const { name, attributes } of elements('workbook.xml', 'workbookPr', 'sheet')) {
    shared.from1904 ||= /^(1|true)$/.test(attributes.date1904 ?? '');
    const id = Object.entries(attributes).find(([key]) => key.endsWith(':id'))?.[1];
    if (name === 'sheet' && id) sheets.push({ name: attributes.name ?? '', rows: () => rowsOf(targets.get(id)) });
  }
  return sheets;
}

async function timeStyles(lists: AsyncIterable<XmlElement>): Promise<boolean[]> {
  const found: Partial<Record<string, XmlElement['attributes'][]>> = {};
  for await (const { name, children } of lists) found[name] = children.map(({ attributes }) => attributes);
  const codes = new Map(found.numFmts?.map(({ numFmtId, formatCode }) => [numFmtId, formatCode]));
  return (found.cellXfs ?? []).map(({ numFmtId }) => isTimeFormat(Number(numFmtId), codes.get(numFmtId)));
}
