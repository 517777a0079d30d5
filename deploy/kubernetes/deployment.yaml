# A leader and a standby. All state is on the broker, and each rebuilds its history from there.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: allot
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: allot}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels: {app.kubernetes.io/name: allot}
    spec:
      automountServiceAccountToken: false
      # They would add ALLOT_* variables, which allot reads as flags.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: allot}
      containers:
        - name: allot
          image: allot
          args:
            - serve
            - --kafka=kafka:9092 # your brokers
            - --config=/etc/allot/allot.yaml
            - --http=:8088
            - --http-hosts=allot.$(NAMESPACE),allot.$(NAMESPACE).svc,allot.$(NAMESPACE).svc.cluster.local # the Service's names
          env:
            - {name: XDG_STATE_HOME, value: /var/lib/allot}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          envFrom:
            - secretRef: {name: allot-broker, optional: true}
          ports:
            - {name: http, containerPort: 8088}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/allot, readOnly: true}
            - {name: history, mountPath: /var/lib/allot}
      volumes:
        - name: config
          configMap: {name: allot}
        # It ends with the pod. To keep more history than the topics hold, give each replica a persistent volume.
        - name: history
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: allot
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: allot}
