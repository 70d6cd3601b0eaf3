apiVersion: v1
kind: Service
metadata:
  name: headrace
  labels:
    app.kubernetes.io/name: headrace
spec:
  selector:
    app.kubernetes.io/name: headrace
  # Each node has its own queue and its own files, so a pod must reach the daemon beside it.
  internalTrafficPolicy: Local
  ports:
    - {name: rpc, port: 7411, targetPort: rpc}
    - {name: http, port: 9411, targetPort: http}
