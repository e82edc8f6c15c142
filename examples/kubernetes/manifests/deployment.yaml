apiVersion: apps/v1
kind: Deployment
metadata:
  name: dnsbatch
  namespace: dnsbatch
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: dnsbatch
  template:
    metadata:
      labels:
        app.kubernetes.io/name: dnsbatch
    spec:
      serviceAccountName: dnsbatch
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: controller
          image: registry.example.com/dnsbatch-controller:v1 # your own build
          args:
            - -zone=example.com
            # For Route 53, put -provider=route53 in place of these three and drop
            # the volume. Credentials come from the AWS SDK's usual sources, and
            # -domain=example.com in place of -zone follows the zones below it too.
            - -provider=rfc2136
            - -server=ns1.example.com
            - -tsig-key-file=/etc/dnsbatch/tsig.key
          ports:
            - name: metrics
              containerPort: 8080
            - name: health
              containerPort: 8081
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
          resources:
            requests:
              cpu: 10m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tsig
              mountPath: /etc/dnsbatch
              readOnly: true
      volumes:
        - name: tsig
          secret:
            secretName: dnsbatch-tsig
            defaultMode: 0440
