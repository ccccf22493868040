// The HTML report, in Chromium.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import axe from 'axe-core';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { oncePer } from '../../src/model/collections.ts';
import { toReport } from '../../src/report/report.ts';
import { findProgram, pathOf } from '../../src/system/program.ts';
import { configMap, deployment, object, podSpec, secret } from '../support/objects.ts';
import { action, app, planOf } from '../support/plans.ts';
import { kubeplan } from '../support/process.ts';

const executablePath = findProgram('chromium', pathOf(process.env));
const HOSTILE = '</script><img src=x onerror="document.title=1"><!-- $& ##[error]';
const PHONE = { viewport: { width: 375, height: 667 } };
const WEB = '#shop/Deployment.apps/shop/web';

const range = (size, make) => Array.from({ length: size }, (_, index) => make(index));
const imageUpdate = (name, image, rest) =>
  action('Update', deployment(name), deployment(name, podSpec({ image })), rest);
const crdWith = (fields) =>
  object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'w.example.com', {
    spec: {
      versions: [
        {
          name: 'v1',
          schema: {
            openAPIV3Schema: { properties: Object.fromEntries(range(fields, (n) => [`field${n}`, {}])) },
          },
        },
      ],
    },
  });

const inShop = { app: 'shop' };
const plan = {
  ...planOf([
    action('Create', undefined, configMap('odd', { text: HOSTILE, peer: 'same' }), inShop),
    imageUpdate('web', 'example.invalid/app:2', inShop),
    action(
      'Update',
      secret('login', { key: 'hunter2-old' }),
      secret('login', { key: 'hunter2-new' }),
      inShop,
    ),
    action('Unchanged', configMap('same'), undefined, inShop),
    action('Delete', configMap('pages'), undefined, {
      app: 'wiki',
      findings: [{ code: 'data-loss', severity: 'danger', message: HOSTILE }],
    }),
  ]),
  apps: [
    app('shop'),
    app('wiki'),
    app('quiet', 'untouched', { message: 'Its source is not here either.' }),
    app('blog', 'unrendered', { message: 'Its source is not here.' }),
  ],
  incomplete: [{ code: 'unrendered', app: 'blog', message: 'Its source is not here.' }],
};

const LONG_NAME = 'grafana-dashboard-kubernetes-compute-resources-of-workloads-by-';
const long = planOf([
  action('Error', configMap('bad'), undefined, {
    reason: 'invalid',
    message: 'It is wrong.',
    desired: configMap('bad', { sent: 'this' }),
  }),
  action('Update', crdWith(1), crdWith(102)),
  action('Create', undefined, configMap('big', Object.fromEntries(range(500, (n) => [`key${n}`, 'x'])))),
  ...['namespace', 'node'].map((end) => action('Create', undefined, configMap(LONG_NAME + end))),
  ...range(100, (n) => imageUpdate(`d${n}`, `app:${n}`)),
]);

describe.skipIf(!executablePath)('-o html', () => {
  let browser, directory;
  let pages = 0;
  beforeAll(async () => {
    directory = mkdtempSync(join(tmpdir(), 'kubeplan-html-'));
    browser = await chromium.launch({ executablePath, args: ['--disable-background-networking'] });
  });
  afterAll(async () => {
    await browser.close();
    rmSync(directory, { recursive: true });
  });

  /** The stored report of `plan` holds the Secrets' values, so it is `show` that must mask them. */
  const pageOf = oncePer(async (shown) => {
    const [report, file] = ['json', 'html'].map((ending) => join(directory, `${pages++}.${ending}`));
    writeFileSync(report, JSON.stringify(toReport(shown, { showSecrets: shown === plan })));
    const { stdout: html } = await kubeplan(['show', report, '-o', 'html']);
    writeFileSync(file, html);
    return { html, url: pathToFileURL(file).href };
  });

  async function open(shown, { hash = '', ...options } = {}) {
    const { html, url } = await pageOf(shown);
    const context = await browser.newContext({ offline: true, ...options });
    const page = await context.newPage();
    const troubles = [];
    page.on('request', (request) => request.isNavigationRequest() || troubles.push(request.url()));
    page.on('pageerror', (error) => troubles.push(error.message));
    page.on('console', (message) => troubles.push(message.text()));
    onTestFinished(async () => {
      await context.close();
      expect(troubles).toEqual([]);
    });
    const started = performance.now();
    await page.goto(url + hash);
    const eventually = (read) => expect.poll(read, { timeout: 10_000 });
    return {
      page,
      html,
      loadMs: performance.now() - started,
      rows: () => page.locator('.row .name').allTextContents(),
      row: (name) => page.locator('nav').getByTitle(name),
      chips: () => page.locator('.chip').allTextContents(),
      heading: () => eventually(() => page.locator('h2').textContent()),
      focus: () => eventually(() => page.evaluate('document.activeElement.textContent')),
      scroll: () => eventually(() => page.evaluate('scrollY')),
      async press(...keys) {
        for (const key of keys) await page.keyboard.press(key);
      },
    };
  }

  it('lists the riskiest first; every chip narrows, and counts under the other filters', async () => {
    const { page, rows, chips } = await open(plan);
    const all = ['wiki', 'pages', 'blog', 'shop', 'odd', 'web', 'login'];
    expect(await rows()).toEqual(all);
    expect(await page.locator('h3').allTextContents()).toEqual([
      'Needs attention',
      'Not planned',
      'Images',
      'Changes',
    ]);
    await page.getByRole('button', { name: 'update 2' }).click();
    expect([await rows(), await chips()]).toEqual([
      ['shop', 'web', 'login'],
      expect.arrayContaining(['danger 0']),
    ]);
    expect(await page.getByRole('status').textContent()).toBe('2 of 5 objects');
    await page.getByRole('button', { name: 'Reset' }).click();
    expect(await rows()).toEqual(all);
    await page.getByRole('button', { name: 'danger 1' }).click();
    expect([await rows(), await chips()]).toEqual([['wiki', 'pages'], expect.arrayContaining(['update 0'])]);
  });

  it('searches unchanged objects too, puts names first, and marks the matches', async () => {
    const { page, rows } = await open(plan, { hash: WEB });
    await page.getByRole('searchbox').fill('SAME');
    expect(await rows()).toEqual(['shop', 'same', 'shop', 'odd']);
    expect(await page.locator('nav mark').allTextContents()).toEqual(['same']);
    await page.getByRole('searchbox').fill('blo');
    expect(await rows()).toEqual(['blog']);
    await page.getByRole('searchbox').fill('apps/v1');
    expect(await page.locator('.fold mark').first().isVisible()).toBe(true);
  });

  it('gives apps and objects addresses, which Back and the link to the overview follow', async () => {
    const { page, row, heading } = await open(plan);
    await row('Deployment shop/web').click();
    await heading().toBe('update Deployment shop/web');
    await page.goBack();
    await heading().toBe('Overview');
    await row('wiki').click();
    await page.reload();
    await heading().toBe('wiki');
    await page.getByRole('link', { name: 'Overview' }).click();
    await heading().toBe('Overview');
    await page.evaluate("location.hash = 'no/such'");
    await heading().toBe('Not in this report');
  });

  it('keeps the scroll position, the filters, the search and what is open over Back and a reload', async () => {
    const { page, row, heading, scroll, rows } = await open(long);
    await page.getByRole('button', { name: 'create 3' }).click();
    await page.getByRole('searchbox').fill('key');
    await row('shop/big').click();
    await page.getByRole('button', { name: 'Show more' }).click();
    await page.evaluate('scrollTo(0, 8500)');
    await page.reload();
    await scroll().toBe(8500);
    expect([await page.getByRole('searchbox').inputValue(), await rows()]).toEqual(['key', ['big']]);
    expect(await page.getByRole('button', { pressed: true }).textContent()).toBe('create 1');
    await page.locator('main').press('Escape');
    await heading().toBe('Overview');
    await page.goBack();
    await scroll().toBe(8500);
  });

  it('keeps the focus on a link, a fold and "Show more", and PageDown only scrolls', async () => {
    const { page, row, heading, focus, press, scroll } = await open(long);
    await row('shop/big').press('Enter');
    await heading().toContain('shop/big');
    await focus().toMatch(/^create big/);
    await page.getByRole('button', { name: 'Show more' }).press('Enter');
    await focus().toMatch(/^All \d+ shown/);
    await press('Escape');
    await page.locator('main').getByRole('link', { name: 'shop/d1', exact: false }).first().press('Enter');
    await focus().toBe('update Deployment shop/d1');
    await page.locator('.fold summary').first().press('Enter');
    await focus().toMatch(/^\d+ unchanged lines$/);
    expect(await page.locator('.line').first().textContent()).toBe('apiVersion: apps/v1');
    await page.setViewportSize({ width: 1280, height: 300 });
    await press('PageDown');
    await scroll().toBeGreaterThan(0);
    await heading().toContain('shop/d1');
    await page.goBack();
    await focus().toBe('Deployment shop/d1');
  });

  it('works with the keyboard alone', async () => {
    const { page, rows, heading, press } = await open(plan);
    await press('j', 'ArrowDown');
    await heading().toBe('delete ConfigMap shop/pages');
    expect(new URL(page.url()).hash).toBe('#wiki/ConfigMap/shop/pages');
    await press('ArrowLeft');
    expect(await rows()).not.toContain('pages');
    await press('/', ...'login', 'Enter', 'End');
    await heading().toContain('Secret shop/login');
    await page.goBack();
    await heading().toBe('Overview');
  });

  it.each([{}, PHONE])(
    "has an Error's verdict, reason and place on the first screen (%j)",
    async (options) => {
      const { page } = await open(long, options);
      for (const text of ['Failed: 1 object', 'It is wrong.', 'deploy/shop.yaml:3']) {
        const { y, height } = await page.getByText(text).first().boundingBox();
        expect(y + height).toBeLessThan(page.viewportSize().height);
      }
      await page.locator('main').getByRole('link', { name: 'shop/bad' }).click();
      await page.getByText('sent: this').waitFor();
    },
  );

  it("opens all of a CRD's fields, and shows the end of a long name", async () => {
    const { page, row } = await open(long);
    const [link, end] = await Promise.all(
      [row('by-namespace'), row('by-namespace').locator('.name > :last-child')].map((each) =>
        each.boundingBox(),
      ),
    );
    expect(end.x + end.width).toBeLessThanOrEqual(link.x + link.width);
    await row('w.example.com').click();
    await page.getByText('101 fields added').click();
    expect(await page.getByText('field101', { exact: true }).isVisible()).toBe(true);
  });

  it('has two columns of diff, and on a phone one, with nothing pinned', async () => {
    const { page } = await open(plan, { hash: WEB });
    const sides = () =>
      Promise.all(['.side.removed', '.side.added'].map((side) => page.locator(side).boundingBox()));
    const [left, right] = await sides();
    expect([left.y === right.y, left.x < right.x]).toEqual([true, true]);
    await page.setViewportSize({ width: 375, height: 300 });
    const [upper, lower] = await sides();
    expect([upper.x === lower.x, upper.y < lower.y]).toEqual([true, true]);
    await page.getByText('Search and list').click();
    await page.evaluate('scrollTo(0, 9999)');
    const { y, height } = await page.locator('nav').boundingBox();
    expect([y + height < 0, await page.evaluate('document.documentElement.scrollWidth')]).toEqual([
      true,
      375,
    ]);
  });

  it.each([{ colorScheme: 'light' }, { colorScheme: 'dark' }, PHONE])(
    'passes axe-core (%j)',
    async (options) => {
      const { page } = await open(plan, options);
      await page.evaluate(axe.source);
      await page.keyboard.press('/');
      await page.keyboard.type('p');
      await page.getByRole('button', { name: 'delete 1' }).click();
      for (const hash of ['#/', WEB, '#wiki/ConfigMap/shop/pages', '#/app/blog']) {
        await page.evaluate(`location.hash = '${hash}'`);
        const { violations } = await page.evaluate('axe.run()');
        expect(
          violations.flatMap(({ id, nodes }) =>
            nodes.map(({ failureSummary }) => `${id}: ${failureSummary}`),
          ),
        ).toEqual([]);
      }
    },
  );

  it("keeps objects' text as text, and Secrets masked", async () => {
    const { page, html, press } = await open(plan, { hash: '#shop/ConfigMap/shop/odd' });
    expect(await page.locator('main').textContent()).toContain(JSON.stringify(HOSTILE));
    await press('Escape');
    expect(await page.locator('main').textContent()).toContain(HOSTILE);
    expect(await page.locator('img').count()).toBe(0);
    for (const leak of ['hunter2', btoa('hunter2-new'), '##[']) expect(html).not.toContain(leak);
    expect(html).toContain('*** (after)');
  });

  it("follows the system's theme, until it is switched", async () => {
    const { page } = await open(plan, { colorScheme: 'dark' });
    const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
    expect(await background()).toBe('rgb(16, 21, 27)');
    await page.getByRole('button', { name: 'Light or dark' }).click();
    expect(await background()).toBe('rgb(255, 255, 255)');
  });

  it('draws only what is in view of 10,000 objects', async () => {
    const { page, rows, heading, press, loadMs } = await open(
      planOf(range(10_000, (n) => imageUpdate(`d${n}`, `app:${n}`))),
    );
    // The other tests and the acceptance cases share the cores.
    expect(loadMs).toBeLessThan(30_000);
    expect(await page.locator('*').count()).toBeLessThan(2000);
    await press('j', 'End');
    await heading().toBe('update Deployment shop/d9999');
    expect((await rows()).at(-1)).toBe('d9999');
    await page.getByRole('searchbox').fill('app:4321');
    expect(await rows()).toEqual(['d4321']);
  });
});
