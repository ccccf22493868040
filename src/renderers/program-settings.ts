/** What the command line allows the programs that run a repository's code. */
export interface ProgramSettings {
  /** The variables that they may see. */
  readonly passEnv?: readonly string[];
  readonly timeLimitMs?: number;
  readonly mayPrintNothing?: boolean;
  /** For each of Argo CD's plugins, the words of the command that stands for it. */
  readonly plugins?: ReadonlyMap<string, readonly string[]>;
}

/** These two words stand for kubeplan's own renderer, and run no command. */
export const BUILT_IN_RENDERERS = ['kustomize', 'helm'] as const;

export const builtInRendererOf = (
  words: readonly string[],
): (typeof BUILT_IN_RENDERERS)[number] | undefined =>
  BUILT_IN_RENDERERS.find((name) => name === words.join(' '));
