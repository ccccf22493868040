// Each tool's rules, as tables. The e2e tests of each deployer hold them to the real tool.
import { describe, expect, it } from 'vitest';
import { argoRules } from '../../../src/deployers/argo-cd/rules.ts';
import { fluxRules } from '../../../src/deployers/flux/rules.ts';
import { helmRules } from '../../../src/deployers/helm/rules.ts';
import { idOf } from '../../../src/model/identity.ts';
import { firstObjection } from '../../../src/plan/prune/guards.ts';
import {
  annotated,
  configMap,
  crd,
  deployment,
  namespace,
  object,
  role,
  secret,
  withMeta,
} from '../../support/objects.ts';
import { manifestsOf } from '../../support/packages.ts';
import { action } from '../../support/plans.ts';
import { refusal } from '../../support/scripted-cluster.ts';

const c = withMeta(configMap('c'), { namespace: 'shop' });
const INVALID = refusal(422, 'no');
const requestOf = (rules, desired, live) => {
  const { type, reason } = rules.request(desired, live);
  return reason ?? type;
};
const pruneOf = (rules, live) => firstObjection(live, rules.pruneGuards, [])?.reason ?? 'Delete';
const orderOf = (rules, objects) =>
  rules.order(objects.map((each) => ({ id: idOf(each), needs: [] }))).ordered.map(({ node }) => node.id.name);

describe('Flux', () => {
  const flux = (spec = {}, intent = 'apply', name = 'app') =>
    fluxRules({ namespace: 'flux', name }, spec, { overrides: {}, intent });
  const marked = (key, value) => annotated(flux().mark(c), { [`kustomize.toolkit.fluxcd.io/${key}`]: value });
  const [ours, theirs] = [flux().mark(c), flux({}, 'apply', 'other').mark(c)];

  it.each([
    [c, theirs, 'apply'],
    [marked('ssa', 'IfNotPresent'), undefined, 'apply'],
    [marked('ssa', 'ifnotpresent'), ours, 'ignored'],
    [c, marked('ssa', 'IfNotPresent'), 'apply'],
    [marked('ssa', 'Ignore'), undefined, 'ignored'],
    [c, marked('reconcile', 'disabled'), 'ignored'],
  ])('writes: %#', (desired, live, expected) => expect(requestOf(flux(), desired, live)).toBe(expected));

  it.each([
    [{ prune: true }, 'apply', ours, 'Delete'],
    [{}, 'apply', ours, 'prune-disabled'],
    [{ prune: true }, 'apply', theirs, 'owned-by-other'],
    [{ prune: true }, 'apply', c, 'not-owned'],
    [{ prune: true }, 'apply', marked('prune', 'disabled'), 'keep'],
    [{ prune: true, deletionPolicy: 'Orphan' }, 'apply', ours, 'Delete'],
    [{ prune: true, deletionPolicy: 'Orphan' }, 'destroy', ours, 'prune-disabled'],
    [{ deletionPolicy: 'Delete' }, 'destroy', ours, 'Delete'],
    [{ prune: true, suspend: true }, 'destroy', ours, 'prune-disabled'],
  ])('prunes with %j on %s: %#', (spec, intent, live, expected) =>
    expect(pruneOf(flux(spec, intent), live)).toBe(expected),
  );

  it.each([
    [{}, c, INVALID, false],
    [{ force: true }, c, INVALID, true],
    [{ force: true }, c, refusal(403, 'no'), false],
    [{}, marked('force', 'enabled'), INVALID, true],
  ])('replaces with %j: %#', (spec, desired, failure, expected) =>
    expect(flux(spec).update.replaces(failure, desired, c)).toBe(expected),
  );

  it('drops unknown fields only of the kinds that it has Go types for', () =>
    expect(
      [deployment('d'), role('r', []), crd('x.io', 'A'), object('x.io/v1', 'A', 'a')].map(
        (each) => flux().request(each, undefined).dropsUnknownFields,
      ),
    ).toEqual([true, false, false, false]));

  it("takes kubectl's fields for its own, unless it is told to merge", () => {
    const entries = ['kubectl-edit', 'helm'].map((manager) => ({ manager, operation: 'Update' }));
    expect([c, marked('ssa', 'Merge')].map((each) => flux().update.absorbedManagers(entries, each))).toEqual([
      [entries[0]],
      [],
    ]);
  });

  it('sends a Secret as data, and no status', () =>
    expect(flux().mark({ ...secret('s', { k: 'v' }), status: {} })).toEqual({
      ...secret('s', undefined),
      data: { k: btoa('v') },
      metadata: expect.anything(),
    }));
});

describe('Helm', () => {
  const helm = ({ deployed = undefined, intent = 'apply', ...release } = {}) =>
    helmRules(
      {
        namespace: 'shop',
        name: 'web',
        isServerSide: false,
        updatesCrds: false,
        deployedAs: () => deployed && manifestsOf([deployed])[0],
        isImplied: ({ kind }) => kind === 'CustomResourceDefinition',
        ...release,
      },
      { overrides: {}, intent },
    );
  const definition = crd('x.io', 'A');
  const policy = (value) => annotated(c, { 'helm.sh/resource-policy': value });

  it.each([
    [{}, c, undefined, 'patch'],
    [{ isServerSide: true }, c, undefined, 'apply'],
    [{}, c, c, 'not-owned'],
    [{}, c, helm().mark(c), 'patch'],
    [{}, c, helm({ name: 'other' }).mark(c), 'owned-by-other'],
    [{ deployed: c }, c, helm({ name: 'other' }).mark(c), 'patch'],
    [{}, definition, definition, 'ignored'],
    [{ updatesCrds: true }, definition, definition, 'apply'],
  ])('writes: %#', (release, desired, live, expected) =>
    expect(requestOf(helm(release), desired, live)).toBe(expected),
  );

  it.each([
    ['apply', c, policy('keep'), 'keep'],
    ['apply', policy('keep'), c, 'Delete'],
    ['apply', c, policy('other'), 'Delete'],
    ['destroy', policy('keep'), c, 'keep'],
    ['destroy', c, policy('keep'), 'Delete'],
  ])('prunes on %s: %#', (intent, deployed, live, expected) =>
    expect(pruneOf(helm({ intent, deployed }), live)).toBe(expected),
  );

  it('installs crds/ first, and unknown kinds last', () =>
    expect(
      orderOf(helm(), [object('x.io/v1', 'A', 'a'), deployment('d'), c, namespace('n'), definition]),
    ).toEqual(['as.x.io', 'n', 'c', 'd', 'a']));
});

describe('Argo CD', () => {
  const FINALIZED = { finalizers: ['resources-finalizer.argocd.argoproj.io'] };
  const argo = (syncPolicy = {}, { intent = 'apply', objects = [c], metadata = {}, ignored = [] } = {}) =>
    argoRules(
      {
        application: object('argoproj.io/v1alpha1', 'Application', 'app', {
          metadata: { namespace: 'argocd', ...metadata },
          spec: { syncPolicy, destination: { namespace: 'shop' } },
        }),
        settings: { namespace: 'argocd', data: undefined, notices: [] },
        project: undefined,
        ignoredIn: () => ignored,
        manifests: manifestsOf(objects),
      },
      { overrides: {}, intent },
    );
  const option = (text, base = c) => annotated(base, { 'argocd.argoproj.io/sync-options': text });
  const [ours, theirs] = [argo().mark(c), argo({}, { metadata: { name: 'other' } }).mark(c)];
  const PRUNING = { automated: { prune: true } };

  it.each([
    [[], c, theirs, 'client-side'],
    [['ServerSideApply=true'], c, ours, 'apply'],
    [['ServerSideApply=true'], option('ServerSideApply=false'), ours, 'client-side'],
    [['ServerSideApply=true'], c, option('Replace=true'), 'replace'],
    [['FailOnSharedResource=true'], c, theirs, 'owned-by-other'],
    [[], annotated(c, { 'argocd.argoproj.io/hook': 'Skip' }), undefined, 'ignored'],
  ])('writes with %j: %#', (syncOptions, desired, live, expected) =>
    expect(requestOf(argo({ syncOptions }), desired, live)).toBe(expected),
  );

  it.each([
    [PRUNING, {}, ours, 'Delete'],
    [{}, {}, ours, 'prune-disabled'],
    [{ automated: { prune: true, enabled: false } }, {}, ours, 'prune-disabled'],
    [PRUNING, { objects: [] }, ours, 'prune-disabled'],
    [PRUNING, {}, theirs, 'owned-by-other'],
    [PRUNING, {}, crd('x.io', 'A'), 'not-owned'],
    [PRUNING, {}, option('Prune=false', ours), 'keep'],
    [PRUNING, {}, option('Prune=confirm', ours), 'keep'],
    [PRUNING, {}, option('Delete=false', ours), 'Delete'],
    [PRUNING, { intent: 'destroy' }, ours, 'prune-disabled'],
    [{}, { intent: 'destroy', metadata: FINALIZED }, option('Prune=false', ours), 'Delete'],
    [{}, { intent: 'destroy', metadata: FINALIZED }, option('Delete=false', ours), 'keep'],
  ])('prunes with %j: %#', (policy, more, live, expected) =>
    expect(pruneOf(argo(policy, more), live)).toBe(expected),
  );

  it.each([
    [[], c, false],
    [[], option('Force=true'), true],
    [['ServerSideApply=true'], option('Force=true'), false],
  ])('replaces with %j: %#', (syncOptions, desired, expected) =>
    expect(argo({ syncOptions }).update.replaces(INVALID, desired, c)).toBe(expected),
  );

  it('syncs by wave, with namespaces first', () => {
    const inWave = (each, wave) => annotated(each, { 'argocd.argoproj.io/sync-wave': wave });
    const objects = [
      inWave(configMap('late'), '1'),
      deployment('d'),
      c,
      inWave(deployment('early'), '-1'),
      inWave(namespace('n'), '9'),
    ];
    expect(orderOf(argo({}, { objects }), objects)).toEqual(['n', 'early', 'c', 'd', 'late']);
  });

  const inIgnored = action('Update', c, configMap('c', { a: '2' }));
  const other = action('Create', undefined, configMap('new'));

  it.each([
    [PRUNING, [inIgnored], 'Unchanged'],
    [PRUNING, [inIgnored, other], 'Update'],
    [{}, [inIgnored], 'Update'],
    [{ ...PRUNING, syncOptions: ['ApplyOutOfSyncOnly=true'] }, [inIgnored, other], 'Unchanged'],
  ])('overwrites an ignored field only in a sync that something else starts: %#', (policy, actions, type) =>
    expect(argo(policy, { ignored: [['data', 'a']] }).conclude(actions)[0].type).toBe(type),
  );
});
