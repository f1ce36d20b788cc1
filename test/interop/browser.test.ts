import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { chromiumPath } from '../../scripts/tools.cjs';
import { reconcile } from '../support/cli';
import { folderWith, writeFiles } from '../support/folder';

const MARKUP = '</td><img src=x onerror=alert(1)>';
const NAME = '<script>alert(2)</script>';
const csv = (count, note) =>
  `id,${NAME},group,secret\n${Array.from({ length: count }, (_, n) => `${n},${note(n)},g${n % 3},hush${n}\n`).join('')}`;
const checks = [{ check: 'string-max-length-check', 'check-id': MARKUP, column: NAME, 'max-length': 99 }];
const job = { name: 't', source: 'new.csv', key: 'id', checks, sensitive: 'secret', cluster: { id: 'group' } };
const folder = folderWith({ "it's.json": { ...job, guards: { 'max-deleted': 1 } }, 'checks.json': checks });
const pages = { compare: join(folder, 'compare.html'), check: join(folder, 'check.html') };
let browser, held;

beforeAll(async () => {
  const run = async (content) => {
    writeFiles(folder, { 'new.csv': content });
    return (await reconcile(folder, ['run', "it's.json", '--json'])).json();
  };
  writeFiles(folder, { 'old.csv': csv(9, () => 'plain') });
  await run(csv(8, () => 'plain'));
  await run(csv(9, () => 'plain'));
  held = await run(csv(5, (n) => (n === 4 ? 'long'.repeat(500) : MARKUP)));
  pages.run = held.files.report;
  const masked = ['--sensitive', 'secret', '--html'];
  await reconcile(folder, ['compare', 'old.csv', 'new.csv', '--key', 'id', ...masked, pages.compare]);
  await reconcile(folder, ['check', 'new.csv', '--checks', 'checks.json', ...masked, pages.check]);
  browser = await chromium.launch({ executablePath: chromiumPath() });
});

afterAll(() => browser?.close());

async function open(name, options = {}) {
  const page = await browser.newPage({ offline: true, ...options });
  const events = [];
  page.on('request', (request) => events.push(request.url()));
  page.on('dialog', (dialog) => events.push(dialog.message()));
  page.on('console', (message) => events.push(message.text()));
  await page.goto(pathToFileURL(pages[name]).href);
  return { page, events };
}

describe.each(['run', 'compare', 'check'])('the page of %s', (name) => {
  test("asks for nothing, keeps users' text as text, and masks", async () => {
    const { page, events } = await open(name);
    const text = await page.innerText('body');
    expect(events).toEqual([pathToFileURL(pages[name]).href]);
    expect(await page.locator('script, img').count()).toBe(0);
    expect([text.includes(MARKUP), text.includes(NAME)]).toEqual([true, true]);
    expect(await page.content()).not.toContain('hush');
  });

  test.each([
    ['light', 'rgb(246, 247, 249)'],
    ['dark', 'rgb(18, 21, 26)'],
  ])("fits a phone's width in %s, with the verdict on its first screen", async (colorScheme, background) => {
    const { page } = await open(name, { colorScheme, viewport: { width: 360, height: 640 } });
    expect(await page.evaluate('getComputedStyle(document.body).backgroundColor')).toBe(background);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
    expect((await page.locator('h1').boundingBox()).y).toBeLessThan(150);
  });
});

test("a held run's page marks the changed cells, draws the versions, and gives the command that approves it", async () => {
  const { page } = await open('run');
  expect(await page.innerText('h1')).toBe('Held for approval');
  expect(await page.innerText('section')).toContain('would insert 0 rows, update 4 and delete 4');
  expect(await page.innerText('pre')).toBe(`reconcile approve '${folder}/it'\\''s.json' --run ${held.runId}`);
  expect(await page.locator('ins').allInnerTexts()).toEqual(Array(4).fill(MARKUP));
  const bars = await page
    .locator('.chart i')
    .evaluateAll((all) => all.map((bar) => Math.round(bar.offsetHeight / 18.5)));
  expect(bars).toEqual([1, 4, 4]);
  expect(await page.locator('h2').allInnerTexts()).toEqual(
    expect.arrayContaining(['Checks', 'Quarantine', 'Clusters']),
  );
});
