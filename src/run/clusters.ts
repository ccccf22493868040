// Which cluster each app deploys to. A cluster is known by a key, which for a live one is its kubeconfig context.
import type { ConnectOptions } from '../cluster/connect.ts';
import { mergeKubeconfigs } from '../cluster/kubeconfig-files.ts';
import type { Destination } from '../deployers/deployer.ts';
import type { Environment } from '../environments/environment.ts';
import { lazily, oncePer, remember } from '../model/collections.ts';
import { Unrendered } from '../model/errors.ts';
import { textAt } from '../model/json.ts';
import { withoutCredentials } from '../model/words.ts';

export interface Clusters {
  /** `hub` is the key of the cluster that has the app's declaration. Throws `Unrendered` if there is no way to the cluster. */
  keyOf(destination: Destination, hub: string | undefined): string;
  environment(key: string): Environment;
  /** Whether reaching it uses nothing that the command line has not named. */
  isGiven(key: string): boolean;
}

const describeCluster = ({ name, server }: NonNullable<Destination['cluster']>): string =>
  name ?? withoutCredentials(server ?? '');

export function liveClusters(
  options: ConnectOptions,
  open: (options: ConnectOptions) => Environment,
): Clusters {
  const kubeconfig = lazily(() => mergeKubeconfigs(options.kubeconfig, process.env));
  const environments = new Map<string, Environment>();
  const keyFor = (context: string): string =>
    context === (options.context ?? kubeconfig().currentContext) ? '' : context;

  function contextOf({ name, server }: NonNullable<Destination['cluster']>): string | undefined {
    const { contexts, clusters, currentContext } = kubeconfig();
    const address = (url = ''): string => url.replace(/\/+$/, '').replace(/:443$/, '');
    const reaches = (context: string): boolean =>
      server !== undefined &&
      address(textAt(clusters.get(textAt(contexts.get(context), 'cluster') ?? ''), 'server')) ===
        address(server);
    return (
      [options.context ?? currentContext, ...contexts.keys()].find(reaches) ??
      (name && contexts.has(name) ? name : undefined)
    );
  }

  return {
    keyOf({ context, cluster }, hub) {
      if (!cluster && !context) return hub ?? '';
      const found = cluster ? contextOf(cluster) : context;
      if (found && (found === options.context || kubeconfig().contexts.has(found))) return keyFor(found);
      const what = cluster ? `for its cluster, ${describeCluster(cluster)}` : `"${context}"`;
      throw new Unrendered(`the kubeconfig has no context ${what}. Add one, or use --sandbox.`, {
        code: 'cluster-unavailable',
      });
    },
    // The address and the token on the command line are for one cluster alone.
    environment: (key) =>
      remember(environments, key, () =>
        open(
          key
            ? {
                ...options,
                context: key,
                server: undefined,
                token: undefined,
                certificateAuthority: undefined,
                insecureSkipTlsVerify: undefined,
              }
            : options,
        ),
      ),
    isGiven: (key) => key === '',
  };
}

/** Where no kubeconfig tells which clusters are the same, each context and each destination is one of its own. */
export const keyWithoutKubeconfig: Clusters['keyOf'] = ({ context, cluster }, hub) =>
  cluster ? `${hub} → ${cluster.server ?? cluster.name}` : (context ?? hub ?? '');

/**
 * Each context or destination gets a sandbox of its own. `openerOf` gives the same function for the contexts whose
 * clusters are described alike. The sandbox of the context `startsAtOnce` starts now.
 */
export function sandboxClusters(
  openerOf: (context: string) => () => Environment,
  startsAtOnce: string | undefined,
): Clusters {
  const environments = new Map<string, Environment>();
  /** A destination is described as the context whose apps lead to it. */
  const contexts = new Map<string, string>();
  const firstOf = oncePer((open: () => Environment) => ({ first: open(), isTaken: false }));
  // If the start fails, that is reported when the sandbox is first needed.
  if (startsAtOnce !== undefined)
    firstOf(openerOf(startsAtOnce))
      .first.cluster()
      .catch(() => undefined);
  return {
    keyOf(destination, hub) {
      const key = keyWithoutKubeconfig(destination, hub);
      if (destination.cluster) contexts.set(key, contexts.get(hub ?? '') ?? hub ?? '');
      return key;
    },
    environment: (key) =>
      remember(environments, key, () => {
        const open = openerOf(contexts.get(key) ?? key);
        const shared = firstOf(open);
        const own = shared.isTaken ? open() : shared.first;
        shared.isTaken = true;
        // These sandboxes are alike until they are filled, so one answers for them all while the apps are rendered.
        const { cluster, capabilities, info } = shared.first;
        return { ...own, cluster, capabilities, info };
      }),
    isGiven: () => true,
  };
}
