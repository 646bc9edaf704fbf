# Optional: add it to `resources` in kustomization.yaml. Its secret has `token`, of a caller with the
# role operator, and `ca.pem`, which signed the gateway's certificate.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: amp-gateway-repair
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: amp-gateway-repair}
  template:
    metadata:
      labels: {app.kubernetes.io/name: amp-gateway-repair}
    spec:
      # It has nothing to finish: the gateway completes a restart that has begun.
      terminationGracePeriodSeconds: 1
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: repair
          image: amp-gateway
          command: [ampgw, repair, --watch, "--yes"]
          env:
            - {name: AMPGW_GATEWAY, value: "amp-gateway:1620"}
            - {name: AMPGW_TOKEN_FILE, value: /etc/amp-gateway/repair/token}
            - {name: AMPGW_CA_FILE, value: /etc/amp-gateway/repair/ca.pem}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: credentials, mountPath: /etc/amp-gateway/repair, readOnly: true}
      volumes:
        - name: credentials
          secret: {secretName: amp-gateway-repair, defaultMode: 288} # 0440
