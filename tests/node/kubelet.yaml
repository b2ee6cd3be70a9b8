apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
resolvConf: ""

# Change nothing on the machine, and ask for no more than an unprivileged root may have.
protectKernelDefaults: true
oomScoreAdj: 0
maxOpenFiles: 4096

# The disk and memory are shared with the machine: how full they are must not cost a pod or an image.
imageGCHighThresholdPercent: 100
localStorageCapacityIsolation: false
evictionHard:
  imagefs.available: 0%
  imagefs.inodesFree: 0%
  memory.available: 0%
  nodefs.available: 0%
  nodefs.inodesFree: 0%
