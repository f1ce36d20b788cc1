import stringWidth from 'string-width';
import { formatCount, harmless } from '../model/text';

export type Cell = string | number | boolean | null | undefined;

const MAX_CELL_LENGTH = 60;

function cellText(cell: Cell): string {
  if (typeof cell === 'number' && Number.isInteger(cell)) return formatCount(cell);
  const characters = [...harmless(String(cell ?? ''))];
  return characters.length > MAX_CELL_LENGTH
    ? `${characters.slice(0, MAX_CELL_LENGTH - 1).join('')}…`
    : characters.join('');
}

/** Aligned columns under a ruled header. Columns of numbers are set to the right. */
export function textTable(header: readonly string[], rows: readonly (readonly Cell[])[]): string {
  const [titles = [], ...body] = [header.map((title) => title.trimEnd()), ...rows].map((row) => row.map(cellText));
  const columns = titles.map((title, at) => {
    const cells = body.map((row) => row[at] ?? '');
    return {
      width: cells.reduce((widest, cell) => Math.max(widest, stringWidth(cell)), stringWidth(title)),
      numeric: cells.some(Boolean) && cells.every((cell) => /^([-+]?[\d,.]+%?)?$/.test(cell)),
    };
  });
  const line = (cells: readonly string[]): string =>
    columns
      .map(({ width, numeric }, at) => {
        const cell = cells[at] ?? '';
        const padding = ' '.repeat(width - stringWidth(cell));
        return numeric ? padding + cell : cell + padding;
      })
      .join('  ')
      .trimEnd();
  return [titles, columns.map(({ width }) => '-'.repeat(width)), ...body].map(line).join('\n');
}
