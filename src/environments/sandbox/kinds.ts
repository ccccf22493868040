// Decides where the sandbox gets the CRD of each custom kind from.
import { groupBy, indexBy, unique } from '../../model/collections.ts';
import { kindDefinedBy } from '../../model/crd.ts';
import { type GroupKind, idOf, isKind, kindKey, splitApiVersion } from '../../model/identity.ts';
import { isEqual, type JsonObject } from '../../model/json.ts';
import { ADMISSION_GROUP, CRD, isBuiltInGroup } from '../../model/kinds.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { parameterKindOf } from '../../plan/admission-match.ts';
import { manifestsAndHooks, type SandboxContents, type SandboxPackage, writeOf } from './contents.ts';
import { guessIsNamespaced, type Placement } from './scope.ts';
import { canDefine, hasConversionWebhook, isStorable, standInCrd, withoutSchemas } from './stored-crd.ts';

export interface KindsPlan {
  /** The CRDs to write into etcd: the stand-ins, and those that the branch leaves alone and that something needs. */
  readonly stored: readonly KubeObject[];
  /** The names of the CRDs that the branch leaves alone. They are not sent through the API. */
  readonly leftAlone: ReadonlySet<string>;
  /**
   * The CRDs that the branch brings for kinds which the base has objects of, without their schemas. The real cluster
   * has had some version of them from elsewhere.
   */
  readonly forerunners: readonly SandboxPackage[];
  /** The keys of the kinds that no schema checks in the server. */
  readonly standIns: ReadonlySet<string>;
  /** The keys of the kinds whose CRD the branch adds, changes or removes. */
  readonly changing: ReadonlySet<string>;
  /** The keys of the kinds whose versions a webhook converts. */
  readonly converted: ReadonlySet<string>;
}

interface DeclaredCrd extends SandboxPackage {
  readonly manifest: Manifest;
}

const crdsIn = (packages: readonly SandboxPackage[]): DeclaredCrd[] =>
  packages.flatMap((each) =>
    each.package.manifests
      .filter(({ object }) => isKind(idOf(object), CRD))
      .map((manifest) => ({ ...each, manifest })),
  );

const nameOf = ({ manifest }: DeclaredCrd): string => manifest.object.metadata.name ?? '';
const kindOf = ({ manifest }: DeclaredCrd): string => kindKey(kindDefinedBy(manifest.object));

/** `before` and `after` are all the declarations of one CRD. */
function isLeftAlone(before: readonly DeclaredCrd[], after: readonly DeclaredCrd[]): boolean {
  const writesOf = (crds: readonly DeclaredCrd[]): JsonObject =>
    Object.fromEntries(
      crds.flatMap((each) =>
        each.app === undefined ? [] : [[each.app, writeOf(each.package, each.manifest.object)]],
      ),
    );
  return isEqual(writesOf(before), writesOf(after));
}

interface KindUse extends GroupKind, Placement {
  readonly version: string;
}

/** Each object of a custom kind, and each kind that an admission policy takes its parameters from. */
const usesIn = (packages: readonly SandboxPackage[]): KindUse[] =>
  packages
    .flatMap(({ package: given }) =>
      manifestsAndHooks(given).flatMap(({ object }): KindUse[] => {
        const id = idOf(object);
        const own = {
          ...id,
          ...splitApiVersion(object.apiVersion),
          namespace: id.namespace || given.namespace,
        };
        return id.group === ADMISSION_GROUP
          ? [{ ...parameterKindOf(object), name: '', namespace: 'default' }]
          : [own];
      }),
    )
    .filter(({ group }) => !isBuiltInGroup(group));

/** A misspelling such as HttpRoute would need the name of another CRD. It gets none, and so is an unknown kind. */
function standInsFor(
  revisions: readonly (readonly KindUse[])[],
  declared: readonly DeclaredCrd[],
): KubeObject[] {
  const [names, kinds] = [new Set(declared.map(nameOf)), new Set(declared.map(kindOf))];
  const lacking = revisions.flat().filter((use) => !kinds.has(kindKey(use)) && canDefine(use, use.version));
  const byKind = revisions.map((uses) => groupBy(uses, kindKey));
  return [...groupBy(lacking, kindKey)]
    .map(([key, uses]) =>
      standInCrd(
        uses[0],
        unique(uses.map(({ version }) => version)),
        guessIsNamespaced(
          uses[0],
          byKind.map((each) => each.get(key) ?? []),
        ),
      ),
    )
    .filter(({ metadata: { name = '' } }) => !names.has(name) && names.add(name));
}

export function planKinds({ deployed, branch }: Pick<SandboxContents, 'deployed' | 'branch'>): KindsPlan {
  const [before, after] = [crdsIn(deployed), crdsIn(branch)];
  const [deployedUses, branchUses] = [usesIn(deployed), usesIn(branch)];
  const [usedAtBase, used] = [deployedUses, [...deployedUses, ...branchUses]].map(
    (uses) => new Set(uses.map(kindKey)),
  );
  const [beforeByName, afterByName] = [groupBy(before, nameOf), groupBy(after, nameOf)];

  const alike = [...beforeByName].filter(([name, crds]) => isLeftAlone(crds, afterByName.get(name) ?? []));
  const alikeNames = new Set(alike.map(([name]) => name));
  const changing = [...before, ...after].filter((crd) => !alikeNames.has(nameOf(crd)));
  const groupOf = (crd: DeclaredCrd): string => kindDefinedBy(crd.manifest.object).group;
  const changingGroups = new Set(changing.map(groupOf));
  // An app's own copy is the one that its deployer has last written over that of --crds.
  const leftAlone = alike
    .map(([, crds]) => crds.at(-1) ?? crds[0])
    .filter(({ manifest }) => isStorable(manifest.object));
  const needed = leftAlone.flatMap((crd) => {
    const { object } = crd.manifest;
    if (used?.has(kindOf(crd))) return [object];
    // A changed CRD of the same group may want one of its names.
    return changingGroups.has(groupOf(crd)) ? [withoutSchemas(object)] : [];
  });

  const defined = new Set(before.map(kindOf));
  const arriving = [...indexBy(after, kindOf)].filter(
    ([kind]) => usedAtBase?.has(kind) && !defined.has(kind),
  );
  const standIns = standInsFor([deployedUses, branchUses], [...before, ...after]);
  return {
    stored: [...needed, ...standIns],
    leftAlone: new Set(leftAlone.map(nameOf)),
    forerunners: arriving.map(([, { manifest, package: given }]) => ({
      app: undefined,
      package: { ...given, manifests: [{ ...manifest, object: withoutSchemas(manifest.object) }], hooks: [] },
    })),
    standIns: new Set([
      ...standIns.map((crd) => kindKey(kindDefinedBy(crd))),
      // Helm does not write a chart's CRD over one that exists, so the forerunner stays.
      ...arriving.flatMap(([kind, { manifest, package: given }]) =>
        'verified' in given.rules.request(manifest.object, manifest.object) ? [kind] : [],
      ),
    ]),
    changing: new Set(changing.map(kindOf)),
    converted: new Set(before.filter(({ manifest }) => hasConversionWebhook(manifest.object)).map(kindOf)),
  };
}
