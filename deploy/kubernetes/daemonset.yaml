apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: headrace
  labels:
    app.kubernetes.io/name: headrace
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: headrace
  template:
    metadata:
      labels:
        app.kubernetes.io/name: headrace
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9411"
        prometheus.io/path: /metrics
    spec:
      nodeSelector:
        nvidia.com/gpu.present: "true"
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}

      initContainers:
        # The kubelet makes the folder for root, and fsGroup does not apply to a hostPath.
        - name: own-state
          image: headrace
          command: [chown, "10001:10001", /var/lib/headrace]
          securityContext:
            runAsNonRoot: false
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [CHOWN]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/headrace}

      containers:
        - name: headrace
          image: headrace
          env:
            - {name: HEADRACE_DEVICE, value: "cuda:all"}
            - {name: HEADRACE_LOG_FORMAT, value: json}
            - {name: HEADRACE_TOKEN_FILE, value: /run/secrets/headrace/token}
          ports:
            - {name: rpc, containerPort: 7411}
            - {name: http, containerPort: 9411}
          resources:
            # Reading files takes many cores. The budgets and the threads follow the limits.
            requests: {cpu: "4", memory: 16Gi}
            limits: {memory: 16Gi, nvidia.com/gpu: 1}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          # Not /readyz: the daemon replaces a lost worker by itself.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/headrace}
            - {name: data, mountPath: /data}
            - {name: token, mountPath: /run/secrets/headrace, readOnly: true}
            - {name: tmp, mountPath: /tmp}

      volumes:
        - name: state
          hostPath: {path: /var/lib/headrace, type: DirectoryOrCreate}
        - name: data
          hostPath: {path: /data, type: Directory}
        - name: token
          secret:
            secretName: headrace
            defaultMode: 0440
            items:
              - {key: token, path: token}
        - name: tmp
          emptyDir: {}
