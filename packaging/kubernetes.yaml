# Two ways to run `clrscope watch`. Both need an image of the tarball:
#
#   FROM alpine
#   ADD clrscope-VERSION-linux-x64.tar.gz /opt/
#   RUN ln -s /opt/clrscope-*/bin/clrscope /usr/local/bin/
#
# Put its name in place of `image: clrscope`, and your server in place of `http://clickhouse:8123`.
# If the server asks for a password, make a secret:
#
#   kubectl create secret generic clrscope --from-literal=CLRSCOPE_CLICKHOUSE_AUTH=USER:PASSWORD

# One for each node. It sees every pod, which needs no change. Its namespace must allow hostPID.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: clrscope
spec:
  selector:
    matchLabels: {app: clrscope}
  template:
    metadata:
      labels: {app: clrscope}
    spec:
      hostPID: true
      tolerations:
        - {operator: Exists, effect: NoSchedule}
      containers:
        - name: watch
          image: clrscope
          command: [clrscope, watch, --output, /var/lib/clrscope, --label, "host=$(NODE)", --clickhouse, "http://clickhouse:8123"]
          env:
            - name: NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          envFrom:
            - secretRef: {name: clrscope, optional: true}
          securityContext:
            readOnlyRootFilesystem: true
            appArmorProfile: {type: Unconfined}
            capabilities:
              drop: [ALL]
              add: [SYS_PTRACE, DAC_OVERRIDE, DAC_READ_SEARCH, FOWNER, SETUID, SETGID, KILL]
          resources:
            requests: {cpu: 100m, memory: 512Mi}
          volumeMounts:
            - {name: window, mountPath: /var/lib/clrscope}
      volumes:
        - name: window
          hostPath: {path: /var/lib/clrscope, type: DirectoryOrCreate}
---
# A sidecar without any privilege. It shares only /tmp, and the user, with the service. So it
# records, but takes no snapshots or dumps: for those, add `shareProcessNamespace: true` to the pod.
apiVersion: v1
kind: Pod
metadata:
  name: shop
spec:
  securityContext:
    runAsNonRoot: true
    runAsUser: 1654
    fsGroup: 1654
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: shop
      image: shop
      env:
        - {name: OTEL_RESOURCE_ATTRIBUTES, value: service.version=1.0}
      securityContext: &locked
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
    - name: watch
      image: clrscope
      command: [clrscope, watch, --output, /window/own, --size, 200MB, --clickhouse, "http://clickhouse:8123"]
      envFrom:
        - secretRef: {name: clrscope, optional: true}
      securityContext: *locked
      resources:
        requests: {cpu: 50m, memory: 256Mi}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        - {name: window, mountPath: /window}
  volumes:
    - {name: tmp, emptyDir: {}}
    - {name: window, emptyDir: {}}
