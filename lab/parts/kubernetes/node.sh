#!/bin/bash
# A node with two stand-ins for AMD GPUs. Its pods have addresses in 10.204.N.0/24.
name=$(hostname)
own=${name#node} data=/data/kubernetes
other=$((3 - own))
export KUBECONFIG=$STATE/admin.yaml
rm -rf $data
mkdir -p $data/cni /run/kubernetes
mount -t tmpfs tmpfs /run/kubernetes
cd $data || exit

# The kubelet would write these settings, which are the host's too. It finds what it wants in plain files, and can write no other.
for folder in /proc/sys/kernel /proc/sys/vm; do
  mount --bind $folder $folder
  mount -o remount,bind,ro $folder
done
for setting in kernel/panic=10 kernel/panic_on_oops=1 vm/overcommit_memory=1; do
  file=$(mktemp -p $data)
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done
[ -e /dev/kmsg ] || mkfifo /dev/kmsg
exec 8<>/dev/kmsg
mount --make-rshared /

ip route replace "10.204.$other.0/24" via "10.203.0.1$other"
cat >cni/pods.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.204.$own.0/24", "dataDir": "$data/addresses"}}]}
END
cat >containerd.toml <<END
version = 2
root = "$data/containerd"
state = "/run/kubernetes/containerd"
grpc.address = "/run/kubernetes/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$HUB:5000/pause"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$data/cni" }
containerd.runtimes.runc = { runtime_type = "io.containerd.runc.v2", options = { Root = "/run/kubernetes/runc" } }
END
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/kubernetes/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100
nodeLeaseDurationSeconds: 8
podLogsDir: $data/logs
featureGates: {KubeletInUserNamespace: true}
END
containerd --config containerd.toml &
until [ -S /run/kubernetes/containerd.sock ]; do sleep 0.1; done
kubelet --config kubelet.yaml --kubeconfig "$KUBECONFIG" --root-dir $data/kubelet --cert-dir $data/certificates --node-ip "10.203.0.1$own" &

kubectl wait --for create --timeout 2m "node/$name"
kubectl patch node "$name" --subresource status --patch '{"status": {"capacity": {"amd.com/gpu": "2"}, "allocatable": {"amd.com/gpu": "2"}}}'
kubectl wait --for condition=Ready --timeout 2m "node/$name"
touch "$STATE/$name.ready"
while [ -e "$STATE/wanted" ]; do sleep 0.2; done
