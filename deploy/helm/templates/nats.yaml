{{- $it := dict "root" . "name" "nats" -}}
{{- $name := printf "%s-nats" .Release.Name -}}
{{- $config := .Files.Get "files/nats.conf" -}}
{{- $withTls := .Files.Get "files/nats-tls.conf" -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "subcrew.metadata" $it | nindent 2 }}
data:
  nats.conf: | {{- $config | nindent 4 }}
  nats-tls.conf: | {{- $withTls | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "subcrew.metadata" $it | nindent 2 }}
spec:
  clusterIP: None
  # The servers must find each other to become ready.
  publishNotReadyAddresses: true
  selector: {{- include "subcrew.labels" $it | nindent 4 }}
  ports:
    - { name: client, port: 4222 }
    - { name: cluster, port: 6222 }
    - { name: monitor, port: 8222 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "subcrew.metadata" $it | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "subcrew.labels" $it | nindent 6 }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "subcrew.metadata" $it | nindent 2 }}
spec:
  replicas: 3
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "subcrew.labels" $it | nindent 6 }}
  template:
    metadata:
      labels: {{- include "subcrew.labels" $it | nindent 8 }}
      annotations:
        checksum/config: {{ print $config $withTls | sha256sum | quote }}
    spec:
      {{- include "subcrew.pod" $it | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "subcrew.labels" $it | nindent 14 }}
      containers:
        - name: nats
          image: {{ .Values.nats.image | quote }}
          args: [--config, /etc/nats/{{ if .Values.nats.tlsSecret }}nats-tls{{ else }}nats{{ end }}.conf]
          resources: {{ toJson .Values.nats.resources }}
          {{- include "subcrew.confined" . | nindent 10 }}
          livenessProbe:
            httpGet: { path: "/healthz?js-enabled-only=true", port: 8222 }
            timeoutSeconds: 5
            failureThreshold: 30
          readinessProbe:
            httpGet: { path: /healthz, port: 8222 }
            timeoutSeconds: 5
          env:
            {{- range regexFindAll "NATS_[A-Z_]+_PASSWORD" $config -1 }}
            {{- include "subcrew.secret" (dict "root" $ "name" .) | nindent 12 }}
            {{- end }}
            - { name: NATS_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            - { name: NATS_LISTEN, value: "0.0.0.0:4222" }
            - { name: NATS_CLUSTER, value: "0.0.0.0:6222" }
            - { name: NATS_MONITOR, value: "0.0.0.0:8222" }
            - { name: NATS_STORE, value: /data }
            - { name: NATS_STORE_LIMIT, value: {{ .Values.nats.storage | quote }} }
            {{- $routes := list }}
            {{- range until 3 }}
            {{- $routes = append $routes (printf "nats://route:$(NATS_ROUTE_PASSWORD)@%s-%d.%s:6222" $name . $name) }}
            {{- end }}
            - { name: NATS_ROUTES, value: {{ toJson $routes | quote }} }
            {{- if .Values.nats.tlsSecret }}
            - { name: NATS_TLS_CA, value: /etc/tls/ca.crt }
            - { name: NATS_TLS_CERT, value: /etc/tls/tls.crt }
            - { name: NATS_TLS_KEY, value: /etc/tls/tls.key }
            {{- end }}
          volumeMounts:
            - { name: config, mountPath: /etc/nats }
            - { name: data, mountPath: /data }
            {{- if .Values.nats.tlsSecret }}
            - { name: tls, mountPath: /etc/tls, readOnly: true }
            {{- end }}
      volumes:
        - { name: config, configMap: { name: {{ $name }} } }
        {{- with .Values.nats.tlsSecret }}
        - { name: tls, secret: { secretName: {{ . | quote }} } }
        {{- end }}
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: {{ .Values.nats.storage }} }
