apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: xdpp
  namespace: kube-system
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: xdpp }
  template:
    metadata:
      labels: { app.kubernetes.io/name: xdpp }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      hostNetwork: true
      automountServiceAccountToken: false
      priorityClassName: system-node-critical
      nodeSelector: { kubernetes.io/os: linux }
      tolerations:
        - operator: Exists
      containers:
        - name: xdpp
          image: xdpp:TAG # put your registry in front, and your tag behind
          # On IPv6 nodes, write "[$(NODE_IP)]:9464".
          args: [run, /etc/xdpp/node.xdpp, --dev, eth0, --listen, "$(NODE_IP):9464"]
          env:
            - name: NODE_IP
              valueFrom:
                fieldRef: { fieldPath: status.hostIP }
            - name: XDPP_PIN_DIR
              value: /host/bpf/xdpp
            - name: XDPP_STATE_DIR
              value: /var/lib/xdpp
          ports:
            - { name: metrics, containerPort: 9464 }
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            failureThreshold: 150 # a long policy takes minutes to compile
          readinessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
          # If something removes the filter, the restart puts it back.
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 10m, memory: 128Mi }
            limits: { memory: 1Gi } # the compiler's peak, and the kernel's tables
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: { type: RuntimeDefault }
            capabilities:
              drop: [ALL]
              add: [BPF, NET_ADMIN, PERFMON] # `notrack` and the fallback need NET_RAW too
          volumeMounts:
            # With a subPath, the pod would never see a change.
            - { name: policy, mountPath: /etc/xdpp, readOnly: true }
            # Not under /sys, where the runtime's AppArmor profile forbids writing.
            - { name: bpf, mountPath: /host/bpf }
            - { name: state, mountPath: /var/lib/xdpp }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - name: policy
          configMap: { name: xdpp }
        # These two are the host's, so the filter and its sets outlive the pod.
        - name: bpf
          hostPath: { path: /sys/fs/bpf, type: Directory }
        - name: state
          hostPath: { path: /var/lib/xdpp, type: DirectoryOrCreate }
        - name: scratch
          emptyDir: {}
