# flamed on every node. Set the image and the destination, then: kubectl apply -f flamed.yaml
# See docs/fleet.md.
apiVersion: v1
kind: Namespace
metadata:
  name: flamed
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: flamed
  namespace: flamed
data:
  flamed.conf: |
    exports = none
    max-size = 1GiB
  push.conf: |
    pyroscope = http://pyroscope.pyroscope.svc:4040
    # kubectl -n flamed create secret generic flamed-push --from-file=token
    #token-file = /etc/flamed-push/token
    #label = cluster=production
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: flamed
  namespace: flamed
  labels:
    app.kubernetes.io/name: flamed
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: flamed
  updateStrategy:
    # Two daemons cannot share a history, so the old pod goes first.
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: flamed
      annotations:
        kubectl.kubernetes.io/default-container: daemon
    spec:
      # flamed sees only the processes of its own PID namespace.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      # The daemon waits up to 30 s for the disk to take the open interval.
      terminationGracePeriodSeconds: 40

      initContainers:
        # The kubelet makes host paths for root.
        - name: prepare
          image: &image registry.example.com/flamed:0.1.0
          command: [chown, "65532:65532", /var/lib/flamed-push]
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL], add: [CHOWN]}
          volumeMounts:
            - {name: cursor, mountPath: /var/lib/flamed-push}

      containers:
        - name: daemon
          image: *image
          args:
            - daemon
            - --config=/etc/flamed/flamed.conf
            - --output-dir=/var/lib/flamed
            - --socket=/run/flamed/flamed.sock
          securityContext:
            # A runtime's AppArmor or SELinux profile would hide other containers' programs.
            privileged: true
            runAsUser: 0
            runAsGroup: 65532 # so that push can read the history
            readOnlyRootFilesystem: true
          # No CPU limit: a throttled profiler loses samples just when the node is busiest.
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 1Gi}
          readinessProbe:
            exec:
              command: [flamed, status, --socket=/run/flamed/flamed.sock]
            periodSeconds: 30
            timeoutSeconds: 15
          volumeMounts:
            - {name: config, mountPath: /etc/flamed, readOnly: true}
            - {name: history, mountPath: /var/lib/flamed}
            - {name: socket, mountPath: /run/flamed}

        - name: push
          image: *image
          args:
            - push
            - --config=/etc/flamed/push.conf
            - --from=/var/lib/flamed
            - --state-dir=/var/lib/flamed-push
            - --host=$(NODE_NAME)
          env:
            # The daemon knows the host by the pod's name.
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: config, mountPath: /etc/flamed, readOnly: true}
            - {name: secrets, mountPath: /etc/flamed-push, readOnly: true}
            - {name: history, mountPath: /var/lib/flamed, readOnly: true}
            - {name: cursor, mountPath: /var/lib/flamed-push}

      volumes:
        - name: config
          configMap: {name: flamed}
        - name: secrets
          secret: {secretName: flamed-push, optional: true}
        - name: history
          hostPath: {path: /var/lib/flamed, type: DirectoryOrCreate}
        - name: cursor
          hostPath: {path: /var/lib/flamed-push, type: DirectoryOrCreate}
        - name: socket
          emptyDir: {}
