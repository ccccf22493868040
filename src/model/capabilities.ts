import { unique } from './collections.ts';
import { apiVersionOf, type Resource } from './identity.ts';

/** What a chart's templates are told about the cluster. */
export interface Capabilities {
  readonly version: string;
  /** `GROUP/VERSION` and `GROUP/VERSION/KIND`. */
  readonly apiVersions: readonly string[];
}

export const apiVersionsOf = (resources: readonly Omit<Resource, 'plural' | 'namespaced'>[]): string[] =>
  unique(
    resources.flatMap((resource) => [apiVersionOf(resource), `${apiVersionOf(resource)}/${resource.kind}`]),
  );
