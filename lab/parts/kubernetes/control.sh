#!/bin/bash
# The control plane. $STATE/admin.yaml opens it.
cd "$STATE" || exit
mkdir /run/etcd 2>/dev/null || true
mount -t tmpfs tmpfs /run/etcd
token=lab-admin-token
echo "$token,admin,admin,system:masters" >tokens.csv
openssl genrsa -out accounts.key 2048
export KUBECONFIG=$STATE/admin.yaml
kubectl config set-cluster lab --server "https://$HUB:6443" --certificate-authority "$LAB/keys/ca.crt" --embed-certs
kubectl config set-credentials admin --token $token
kubectl config set-context lab --cluster lab --user admin
kubectl config use-context lab

etcd --data-dir /run/etcd/data --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 &
kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address "$HUB" --advertise-address "$HUB" --service-cluster-ip-range 10.205.0.0/24 \
  --tls-cert-file "$LAB/keys/server.crt" --tls-private-key-file "$LAB/keys/server.key" --client-ca-file "$LAB/keys/ca.crt" \
  --token-auth-file tokens.csv --authorization-mode RBAC --kubelet-preferred-address-types InternalIP \
  --service-account-issuer "https://$HUB:6443" --service-account-key-file accounts.key --service-account-signing-key-file accounts.key &
until kubectl get --raw /readyz; do sleep 0.5; done

alone=(--kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0)
kube-scheduler "${alone[@]}" &
kube-controller-manager "${alone[@]}" --service-account-private-key-file accounts.key --root-ca-file "$LAB/keys/ca.crt" \
  --flex-volume-plugin-dir /run/etcd/plugins --node-monitor-period 2s --node-monitor-grace-period 12s &

# Every pod's first container does nothing but hold its namespaces.
podman=(podman --root /run/etcd/images --runroot /run/etcd/run --storage-driver vfs --cgroup-manager cgroupfs --events-backend none)
tar -C /usr/bin -c catatonit | "${podman[@]}" import --change 'ENTRYPOINT ["/catatonit", "-P"]' - "$HUB:5000/pause"
"${podman[@]}" push "$HUB:5000/pause"

for node in 1 2; do ip route replace "10.204.$node.0/24" via "10.203.0.1$node"; done
touch hub.ready
while [ -e wanted ]; do sleep 0.2; done
