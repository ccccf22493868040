/** src/page, bundled. scripts/bundle.js makes this module. */
declare module 'kubeplan:page' {
  export const script: string;
  export const style: string;
}
