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
  /** `create`, `update`, `delete`, `unchanged`, `skip` or `error`. */
  readonly action: string;
  readonly verb: string;
  readonly sign: string;
  readonly needsAttention: boolean;
  readonly source?: string;
  readonly notes: readonly string[];
  readonly remarks: readonly PageRemark[];
  /** The changes by field, as the table prints them. */
  readonly changes: readonly string[];
  /** As YAML. */
  readonly before?: string;
  readonly after?: string;
}

export interface PageApp {
  readonly name: string;
  readonly outcome: string;
  readonly remarks: readonly PageRemark[];
}

/** Something that several objects have in common, and their places in `objects`. */
export interface PageGroup {
  readonly lines: readonly string[];
  readonly objects: readonly number[];
}

export interface PageData {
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
