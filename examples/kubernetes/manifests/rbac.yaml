apiVersion: v1
kind: Namespace
metadata:
  name: dnsbatch
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: dnsbatch
  namespace: dnsbatch
---
# The controller changes no Service, and reads no Secret through the API.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dnsbatch
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system] # its UID is the default -owner
    verbs: [get]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch] # patch counts the repeats of an Event
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: dnsbatch
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: dnsbatch
subjects:
  - kind: ServiceAccount
    name: dnsbatch
    namespace: dnsbatch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: dnsbatch-leader-election
  namespace: dnsbatch
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create] # RBAC cannot limit this verb by name
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [dnsbatch]
    verbs: [get, update]
  - apiGroups: [""] # the leader notes here which Service holds which name
    resources: [configmaps]
    resourceNames: [dnsbatch]
    verbs: [get, create, patch]
  - apiGroups: [""] # leader election still uses the older Events API
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: dnsbatch-leader-election
  namespace: dnsbatch
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: dnsbatch-leader-election
subjects:
  - kind: ServiceAccount
    name: dnsbatch
    namespace: dnsbatch
