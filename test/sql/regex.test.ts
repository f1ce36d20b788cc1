import { toRe2 } from '../../src/sql/regex';
import { sql } from '../../src/sql/sql';
import { sharedEngine } from '../compare/support';

const shared = sharedEngine();
const r = String.raw;

test.each([
  ['b', ['abc'], ['B']],
  ['^a$', ['a', 'a\n', 'a\r\n'], ['a\n\n', 'b\na']],
  [r`\Aa\z`, ['a'], ['a\n']],
  ['(?m)^a$', ['b\na\nc'], ['ba']],
  ['a.b', ['a😀b'], ['a\nb', 'a\rb', 'a\u2028b']],
  ['(?s)a.b', ['a\nb'], ['ab']],
  ['(?i)é[a-c]k', ['éBK'], ['ÉbK', 'éb\u212a']],
  ['(?iu)é', ['É'], ['e']],
  ['a(?i:b)c', ['aBc'], ['aBC']],
  ['(?i)[^a]', ['b'], ['A']],
  [r`^\d\w\s$`, ['1_\v'], ['٣a ', '1é ']],
  [r`^\h$`, ['\u00a0'], ['\n']],
  [r`^\p{Upper}\p{L}\p{IsGreek}\P{Digit}$`, ['Aéλx'], ['Ééλx', 'Aéλ1']],
  [r`\Qa.*\E+`, ['a.**'], ['abc']],
  [r`\u00e9\x41\0101\t\x{1F600}`, ['éAA\t😀'], ['eAA\t😀']],
  [r`^[\w.+-]+@[\w-.]+$`, ['a+b@c-d.e'], ['a b@c']],
  [r`^[]a]\]}$`, [']]}'], ['b]}']],
  [r`^(?<year>\d{2,4}?)-\_\/$`, ['2025-_/'], ['2-_/']],
  [r`\bcat\b`, ['a cat.'], ['scatter']],
  [`'"`, [`'"`], [`'`]],
])('%s means what it means in Java', async (pattern, matching, others) => {
  const tests = [...matching, ...others].map((text) => sql`regexp_matches(${text}, ${toRe2(pattern)})`);
  const { found } = await shared.engine.one(sql`SELECT [${tests}] AS found`);
  expect(found).toEqual([...matching.map(() => true), ...others.map(() => false)]);
});

test.each([
  ['(?=a)', 'lookahead'],
  ['(?<!a)b', 'lookbehind'],
  [r`(a)\1`, 'backreference'],
  ['a++', 'possessive'],
  ['(?>a)', 'atomic'],
  ['a{1001}', 'above 1000'],
  ['(a{100}){100}', 'above 1000'],
  ['(?x)a', 'flag'],
  ['[a-z&&[^b]]', 'nested or intersected'],
  ['[[:alpha:]]', 'nested or intersected'],
  [r`\p{InGreek}`, 'not a Unicode category or script'],
  [r`\p{Grek}`, 'cannot be run'],
  [r`\R`, 'not supported'],
  [r`\xZZ`, 'cannot be run'],
  [r`[\b]`, 'cannot be run'],
  ['[z-a]', 'backwards'],
  ['(a', 'not valid'],
  ['[a', 'not valid'],
  ['*.csv', 'not valid'],
  ['a\\', 'not valid'],
])('%s is refused', (pattern, reason) => {
  expect(() => toRe2(pattern)).toThrow(reason);
});
