import { findColumn } from '../../model/columns';
import { type Column, type DataType, spellingOf, TEXT } from '../../model/data-type';
import { commonSpelling, type Spelling } from '../../model/spelling';
import type { Node } from './tree';

const REPLACING = /^(replace|translate|regexp_replace)$/i;
/** These give a cell as it is, or without its padding. */
const KEEPING = /^(nvl|nullif|[lr]?trim)$/i;

/** The spellings of the columns that a text is made from. */
function spellingsIn(node: Node, columns: readonly Column[]): Spelling[] {
  const within = (nodes: readonly Node[]): Spelling[] => nodes.flatMap((each) => spellingsIn(each, columns));
  switch (node.class) {
    case 'COLUMN_REF': {
      const type = findColumn(columns, node.column_names.join('.'))?.type;
      return type?.kind === 'text' ? [spellingOf(type)] : [];
    }
    case 'OPERATOR':
      return within(node.children);
    case 'CASE':
      return within([...node.case_checks.map(({ then_expr }) => then_expr), node.else_expr]);
    case 'FUNCTION': {
      if (KEEPING.test(node.function_name)) return within(node.children);
      // Whoever replaces a point or a comma is turning the number into plain digits.
      const respells =
        REPLACING.test(node.function_name) &&
        node.children.some((each) => each.class === 'CONSTANT' && /[.,]/.test(String(each.value.value)));
      return within(node.children).map((own) => ({ ...own, numbers: respells ? 'plain' : own.numbers, holds: 'text' }));
    }
    default:
      return [];
  }
}

/** The type of an expression that gives text. DuckDB does not know how that text spells its numbers and dates. */
export function textTypeOf(node: Node, columns: readonly Column[]): DataType {
  const spellings = spellingsIn(node, columns);
  return spellings.length > 0 ? { kind: 'text', spelling: commonSpelling(spellings) } : TEXT;
}
