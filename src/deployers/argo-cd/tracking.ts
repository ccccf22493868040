// The marks by which Argo CD knows an Application's objects. Follows util/argo/resource_tracking.go of Argo CD 3.4.3.
import { idOf, isKind, type ObjectId } from '../../model/identity.ts';
import { at, listAt, textAt, without } from '../../model/json.ts';
import { CRD } from '../../model/kinds.ts';
import { annotationOf, type KubeObject, labelOf, withMarks } from '../../model/object.ts';
import type { DeployerRules } from '../../plan/rules.ts';
import { ARGO_PREFIX } from './kinds.ts';
import type { ArgoSettings } from './settings.ts';

const [TRACKING_ID, INSTALLATION_ID] = [`${ARGO_PREFIX}tracking-id`, `${ARGO_PREFIX}installation-id`];

/** The Application's name, after its namespace if that is not Argo CD's own. */
export function instanceNameOf(application: KubeObject, settings: ArgoSettings): string {
  const { namespace, name } = idOf(application);
  return namespace === settings.namespace ? name : `${namespace}_${name}`;
}

export function trackingFor(
  application: KubeObject,
  settings: ArgoSettings,
): Pick<DeployerRules, 'mark' | 'ownerOf'> {
  const instance = instanceNameOf(application, settings);
  const method = textAt(settings.data, 'application.resourceTrackingMethod') || 'annotation';
  const label = textAt(settings.data, 'application.instanceLabelKey') || 'app.kubernetes.io/instance';
  const installation = textAt(settings.data, 'installationID') || undefined;
  const destination = textAt(application, 'spec', 'destination', 'namespace') ?? '';

  /** An annotation that names another object is a copy, and says nothing. */
  function instanceIn(live: KubeObject): string | undefined {
    if (method === 'label') return labelOf(live, label);
    const id = idOf(live);
    const [, owner, group, kind, namespace, name] =
      /^([^:]*):([^/]*)\/([^:]*):([^/]*)\/(.*)$/.exec(annotationOf(live, TRACKING_ID) ?? '') ?? [];
    const isItself =
      group === id.group &&
      kind === id.kind &&
      name === id.name &&
      (!id.namespace || namespace === id.namespace);
    return isItself && (!installation || annotationOf(live, INSTALLATION_ID) === installation)
      ? owner
      : undefined;
  }

  return {
    mark(object) {
      const id = idOf(object);
      if (isKind(id, CRD)) return object;
      const value = method === 'label' ? instance : instance.slice(0, 63).replace(/[^a-z\d]+$/i, '');
      const labelled = method === 'annotation' ? object : withMarks(object, 'labels', { [label]: value });
      const tracking = `${instance}:${id.group}/${id.kind}:${id.namespace || destination}/${id.name}`;
      return method === 'label'
        ? labelled
        : withMarks(
            labelled,
            'annotations',
            without({ [TRACKING_ID]: tracking, [INSTALLATION_ID]: installation }),
          );
    },
    ownerOf(live) {
      const owner = instanceIn(live);
      return owner === instance
        ? { is: 'us' }
        : owner
          ? { is: 'other', name: `the Application ${owner}` }
          : { is: 'nobody' };
    },
  };
}

/** What the Application's last comparison has seen. Whether each one is its own is for the live mark to say. */
export const resourcesOf = (live: KubeObject | undefined): ObjectId[] =>
  listAt(live, 'status', 'resources')
    .filter((entry) => at(entry, 'hook') !== true)
    .map((entry) => {
      const [group = '', kind = '', namespace = '', name = ''] = ['group', 'kind', 'namespace', 'name'].map(
        (key) => textAt(entry, key),
      );
      return { group, kind, namespace, name };
    });
