// The HTML report, in Chromium.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { toReport } from '../../src/report/report.ts';
import { findProgram, pathOf, runProgram } from '../../src/system/program.ts';
import { configMap, deployment, podSpec, secret } from '../support/objects.ts';
import { action, planOf } from '../support/plans.ts';

const executablePath = findProgram('chromium', pathOf(process.env));
const HOSTILE = '</script><img src=x onerror="document.title=1"><!-- $& ##[error]';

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

  /** The stored report holds the Secrets' values, so it is `show` that must mask them. */
  async function open(plan, { hash = '', ...options } = {}) {
    const [report, file] = ['json', 'html'].map((ending) => join(directory, `${pages++}.${ending}`));
    writeFileSync(report, JSON.stringify(toReport(plan, { showSecrets: true })));
    const html = (
      await runProgram(process.execPath, ['bin/kubeplan.js', 'show', report, '-o', 'html'])
    ).stdout.toString();
    writeFileSync(file, html);
    const page = await (await browser.newContext({ offline: true, ...options })).newPage();
    const troubles = [];
    page.on('request', (request) => request.isNavigationRequest() || troubles.push(request.url()));
    page.on('pageerror', (error) => troubles.push(error.message));
    page.on('console', (message) => troubles.push(message.text()));
    const started = performance.now();
    await page.goto(pathToFileURL(file).href + hash);
    return {
      page,
      html,
      troubles,
      loadMs: performance.now() - started,
      rows: () => page.locator('[role=treeitem] .name').allTextContents(),
      heading: () => page.locator('main h2').textContent(),
    };
  }

  const app = (name, rest = {}) => ({ name, deployer: 'kubeplan', state: 'planned', notices: [], ...rest });
  const plan = {
    ...planOf([
      action('Update', deployment('web'), deployment('web', podSpec({ image: 'example.invalid/app:2' })), {
        app: 'shop',
      }),
      action('Update', secret('login', { key: 'hunter2-old' }), secret('login', { key: 'hunter2-new' }), {
        app: 'shop',
      }),
      action('Create', undefined, configMap('odd', { text: HOSTILE }), { app: 'shop' }),
      action('Unchanged', configMap('same'), undefined, { app: 'shop' }),
      action('Delete', configMap('pages'), undefined, {
        app: 'wiki',
        findings: [{ code: 'data-loss', severity: 'danger', message: HOSTILE }],
      }),
    ]),
    apps: [
      app('shop'),
      app('wiki'),
      app('quiet', { state: 'untouched', message: 'Its source is not here either.' }),
      app('blog', { state: 'unrendered', message: 'Its source is not here.' }),
    ],
  };

  it('lists the riskiest first, and filters by action, severity and text', async () => {
    const { page, rows, troubles } = await open(plan);
    expect(await rows()).toEqual([
      'wiki',
      'ConfigMap shop/pages',
      'blog',
      'shop',
      'Deployment shop/web',
      'Secret shop/login',
      'ConfigMap shop/odd',
    ]);
    expect(await page.locator('main h3').allTextContents()).toEqual([
      'Needs attention',
      'Apps with no plan',
      'Images',
    ]);
    await page.getByRole('button', { name: 'update 2' }).click();
    await page.getByRole('button', { name: 'unchanged 1' }).click();
    expect(await rows()).toEqual([
      'wiki',
      'ConfigMap shop/pages',
      'blog',
      'shop',
      'ConfigMap shop/odd',
      'ConfigMap shop/same',
    ]);
    await page.getByRole('searchbox').fill('SAME');
    expect(await rows()).toEqual(['blog', 'shop', 'ConfigMap shop/same']);
    await page.getByRole('searchbox').fill('');
    await page.getByRole('button', { name: 'danger 1' }).click();
    expect(await rows()).toEqual(['wiki', 'ConfigMap shop/pages', 'blog']);
    expect(troubles).toEqual([]);
  });

  it('opens an object from its address, with both sides of its diff', async () => {
    const { page, heading } = await open(plan, { hash: '#shop/Deployment.apps/shop/web' });
    expect(await heading()).toContain('Deployment shop/web');
    const [old, fresh] = [page.locator('.line.removed'), page.locator('.line.added')];
    expect([await old.textContent(), await fresh.textContent()]).toEqual([
      expect.stringMatching(/app:1$/),
      expect.stringMatching(/app:2$/),
    ]);
    const [left, right] = [await old.boundingBox(), await fresh.boundingBox()];
    expect([left.y === right.y, left.x < right.x]).toEqual([true, true]);
    await page.locator('.fold').first().click();
    expect(await page.locator('.line').first().textContent()).toBe('apiVersion: apps/v1');
  });

  it('works with the keyboard alone', async () => {
    const { page, rows, heading } = await open(plan);
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await press('j', 'ArrowDown');
    expect([await heading(), new URL(page.url()).hash]).toEqual([
      'deleteConfigMap shop/pages',
      '#wiki/ConfigMap/shop/pages',
    ]);
    await press('ArrowLeft');
    expect(await rows()).not.toContain('ConfigMap shop/pages');
    await press('/', ...'login', 'Enter', 'End');
    expect(await heading()).toContain('Secret shop/login');
    await press('Escape');
    expect(await heading()).toBe('Overview');
  });

  it("keeps objects' text as text, and Secrets masked", async () => {
    const { page, html, troubles } = await open(plan, { hash: '#shop/ConfigMap/shop/odd' });
    expect(await page.locator('main').textContent()).toContain(JSON.stringify(HOSTILE));
    await page.keyboard.press('Escape');
    expect(await page.locator('main').textContent()).toContain(HOSTILE);
    expect([await page.locator('img').count(), troubles]).toEqual([0, []]);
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
    const many = Array.from({ length: 10_000 }, (_, index) =>
      action('Update', deployment(`d${index}`), deployment(`d${index}`, podSpec({ image: `app:${index}` }))),
    );
    const { page, rows, heading, loadMs } = await open(planOf(many));
    expect(loadMs).toBeLessThan(10_000);
    expect(await page.locator('*').count()).toBeLessThan(2000);
    await page.keyboard.press('End');
    expect([await heading(), (await rows()).at(-1)]).toEqual([
      'updateDeployment shop/d9999',
      'Deployment shop/d9999',
    ]);
    await page.getByRole('searchbox').fill('app:4321');
    expect(await rows()).toEqual(['Deployment shop/d4321']);
  });
});
