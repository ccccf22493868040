// The programs that kubeplan can install, and where each comes from. A new one is a row here.

/** A .tar.gz from the program's makers, with its hash or the URL of their list of SHA-256 hashes. */
export type ReleaseArchive = { readonly url: string } & (
  { readonly sha512: string } | { readonly checksums: string }
);

export interface InstallableProgram {
  readonly version: string;
  /** Its name on conda-forge. */
  readonly condaPackage?: string;
  readonly archive: ReleaseArchive;
}

const OS = process.platform.replace('win32', 'windows');
const ARCH = process.arch.replace('x64', 'amd64');
const [HELM, KUSTOMIZE, JSONNET, HELMFILE, KUBERNETES, ENVTEST] = [
  '3.19.0',
  '5.8.1',
  '0.22.0',
  '1.5.2',
  '1.34.3',
  'envtest-v1.34.1',
];

const onGitHub = (
  repository: string,
  tag: string,
  file: string,
  checksums = 'checksums.txt',
): ReleaseArchive => {
  const release = `https://github.com/${repository}/releases/download/${encodeURIComponent(tag)}`;
  return { url: `${release}/${file}.tar.gz`, checksums: `${release}/${checksums}` };
};
const helmArchive = `https://get.helm.sh/helm-v${HELM}-${OS}-${ARCH}.tar.gz`;

export const INSTALLABLE_PROGRAMS: ReadonlyMap<string, InstallableProgram> = new Map(
  Object.entries({
    helm: {
      version: HELM,
      condaPackage: 'kubernetes-helm',
      archive: { url: helmArchive, checksums: `${helmArchive}.sha256sum` },
    },
    kustomize: {
      version: KUSTOMIZE,
      condaPackage: 'kustomize',
      archive: onGitHub(
        'kubernetes-sigs/kustomize',
        `kustomize/v${KUSTOMIZE}`,
        `kustomize_v${KUSTOMIZE}_${OS}_${ARCH}`,
      ),
    },
    // conda-forge's jsonnet is a Python module without the command.
    jsonnet: {
      version: JSONNET,
      archive: onGitHub('google/go-jsonnet', `v${JSONNET}`, `go-jsonnet_${JSONNET}_${OS}_${ARCH}`),
    },
    helmfile: {
      version: HELMFILE,
      condaPackage: 'helmfile',
      archive: onGitHub(
        'helmfile/helmfile',
        `v${HELMFILE}`,
        `helmfile_${HELMFILE}_${OS}_${ARCH}`,
        `helmfile_${HELMFILE}_checksums.txt`,
      ),
    },
  }),
);

/** From envtest-releases.yaml in kubernetes-sigs/controller-tools. */
const ENVTEST_SHA512: Readonly<Record<string, string>> = {
  'darwin-amd64':
    'd9e0464dc1708c36ab41147b5e364c8b8e201eafc14c299dcbe58ebeaa82c651b8e834647167a951ded8c6d08c616aadbae1673a54743f9c8fa15a278c78c0c0',
  'darwin-arm64':
    '43d7c10b74100d20044df7c73be03e26f8243a9cb7c1d3035e581ee7bb0c7ffcaf759b9e182186b5bb2f47d1608835414ca443181a02d9ecb6c9cf04b43e3809',
  'linux-amd64':
    'c5e7c237ae18a8c65d0df1214b864ecd19aa9ff4f1383dbd477c202546d778c0f74efe15750ec38f57d8de26ba17cd62f404446cdd3c975399a5d4589de35cdd',
  'linux-arm64':
    'bf13d2456183e66d084e28e1c9eed6a408fb77a06d8d1fd0461a7d9bc0c90b63d29ea67870b28f80d1f992acb026007d6f43987753c859c81d6a78bc1ca2c903',
  'windows-amd64':
    '54bfbe2960a0a47a4c26c0ff5a22b1b0c71cb03c48608f68cdd17ffc36af4e70479fc7b2248b5c5a82865a62a473cc46be6fb830b6eabbf5e301c7154fdf2b0b',
};

const envtestHash = ENVTEST_SHA512[`${OS}-${ARCH}`];

/** etcd and kube-apiserver, which are installed together. */
export const CONTROL_PLANE = {
  version: KUBERNETES,
  condaPackages: [`kubernetes-server=${KUBERNETES}`, `kubernetes-client=${KUBERNETES}`, 'etcd'],
  archive: envtestHash
    ? {
        url: onGitHub('kubernetes-sigs/controller-tools', ENVTEST, `${ENVTEST}-${OS}-${ARCH}`).url,
        sha512: envtestHash,
      }
    : undefined,
};
