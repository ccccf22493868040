import type { Resource } from '../../model/identity.ts';
import {
  CONTROLLER_REVISION,
  CSI_NODE,
  DAEMON_SET,
  DEPLOYMENT,
  DISRUPTION_BUDGET,
  LIMIT_RANGE,
  NAMESPACE,
  NODE,
  POD,
  PRIORITY_CLASS,
  PV,
  PVC,
  QUOTA,
  REPLICA_SET,
  REPLICATION_CONTROLLER,
  RUNTIME_CLASS,
  STATEFUL_SET,
  STORAGE_CLASS,
} from '../../model/kinds.ts';

// What a simulation copies.

/** Copied whole, because the scheduler looks at every node, and at the pods of all namespaces. */
export const CLUSTER_KINDS: readonly Resource[] = [
  NODE,
  POD,
  NAMESPACE,
  PRIORITY_CLASS,
  RUNTIME_CLASS,
  STORAGE_CLASS,
  PV,
  CSI_NODE,
  DISRUPTION_BUDGET,
];

/** Copied from the namespaces in which workloads change. */
export const NAMESPACE_KINDS: readonly Resource[] = [QUOTA, LIMIT_RANGE, PVC];

/** The workloads that keep their pods running. */
export const LASTING_KINDS: readonly Resource[] = [
  DEPLOYMENT,
  STATEFUL_SET,
  DAEMON_SET,
  REPLICA_SET,
  REPLICATION_CONTROLLER,
];

/** Those, and their histories. */
export const CONTROLLER_KINDS: readonly Resource[] = [...LASTING_KINDS, CONTROLLER_REVISION];
