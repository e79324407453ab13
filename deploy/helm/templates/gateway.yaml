{{- $it := dict "root" . "name" "gateway" "values" .Values.gateway "port" 7451 -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "subcrew.metadata" $it | nindent 2 }}
spec:
  replicas: {{ .Values.gateway.replicas }}
  selector:
    matchLabels: {{- include "subcrew.labels" $it | nindent 6 }}
  template:
    metadata:
      labels: {{- include "subcrew.labels" $it | nindent 8 }}
    spec:
      {{- include "subcrew.pod" $it | nindent 6 }}
      containers:
        - {{ include "subcrew.container" $it | indent 10 | trim }}
            - { name: SUBCREW_LISTEN, value: "0.0.0.0:7450" }
            {{- range list "SUBCREW_TOKEN" "SUBCREW_DATABASE_URL" }}
            {{- include "subcrew.secret" (dict "root" $ "name" .) | nindent 12 }}
            {{- end }}
            {{- if .Values.gateway.tlsSecret }}
            - { name: SUBCREW_TLS_CERT, value: /etc/subcrew/tls/tls.crt }
            - { name: SUBCREW_TLS_KEY, value: /etc/subcrew/tls/tls.key }
            {{- end }}
          volumeMounts:
            {{- include "subcrew.natsMount" $ | nindent 12 }}
            {{- if .Values.gateway.tlsSecret }}
            - { name: tls, mountPath: /etc/subcrew/tls, readOnly: true }
            {{- end }}
      volumes:
        {{- include "subcrew.natsVolume" $ | nindent 8 }}
        {{- with .Values.gateway.tlsSecret }}
        - { name: tls, secret: { secretName: {{ . | quote }} } }
        {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "subcrew.metadata" $it | nindent 2 }}
spec:
  type: {{ .Values.gateway.serviceType }}
  selector: {{- include "subcrew.labels" $it | nindent 4 }}
  ports:
    - { name: grpc, port: 7450 }
