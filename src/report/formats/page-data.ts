// What the HTML report's script is given. Everything in it is text, which the page never reads as markup.

export interface PageRemark {
  readonly level: 'danger' | 'warning' | 'info';
  readonly label: string;
  readonly text: string;
}

export interface PageObject {
  /** Its address after `#`, which stays the same from one plan to the next. */
  readonly anchor: string;
  readonly app: string;
  readonly title: string;
  readonly name: string;
  /** Its kind and namespace. */
  readonly place: string;
  /** `create`, `update`, `delete`, `unchanged`, `skip` or `error`. */
  readonly action: string;
  readonly verb: string;
  readonly sign: string;
  readonly needsAttention: boolean;
  /** Its Error is the base's too, and the branch does not edit it. */
  readonly isOldFault: boolean;
  readonly source?: string;
  readonly notes: readonly string[];
  readonly remarks: readonly PageRemark[];
  /** The changes by field, as the table prints them. */
  readonly changes: readonly string[];
  /** For a CRD: what happens to each version, and to which of its fields. */
  readonly schema?: readonly { readonly heading: string; readonly fields: readonly string[] }[];
  /** As YAML. */
  readonly manifest?: string;
  readonly before?: string;
  readonly after?: string;
}

export interface PageApp {
  readonly name: string;
  readonly outcome: string;
  readonly hasFailed: boolean;
  /** It should have a plan and has none, so it is listed without objects. */
  readonly isUnplanned: boolean;
  readonly source?: string;
  readonly remarks: readonly PageRemark[];
}

/** Something that several objects have in common, and their places in `objects`. */
export interface PageGroup {
  readonly lines: readonly string[];
  readonly objects: readonly number[];
}

/** A message, and the objects, apps or files of which it is said. */
export interface PageMessage {
  readonly subjects: readonly string[];
  readonly message: string;
}

export interface PageData {
  readonly verdict: string;
  readonly level: 'danger' | 'warning' | 'success';
  readonly gaps: readonly PageMessage[];
  readonly oldFaults: readonly PageMessage[];
  readonly accepted: readonly string[];
  readonly summary: string;
  readonly where: string;
  readonly notices: readonly string[];
  readonly showUnchanged: boolean;
  /** The riskiest first. Empty if the run has one app. */
  readonly apps: readonly PageApp[];
  /** The riskiest first. */
  readonly objects: readonly PageObject[];
  readonly images: readonly PageGroup[];
  readonly repeated: readonly PageGroup[];
}
