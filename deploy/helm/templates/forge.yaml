{{- if .Values.forge.secret }}
{{- $it := dict "root" . "name" "forge" "values" .Values.forge "port" 7451 }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "subcrew.metadata" $it | nindent 2 }}
spec:
  replicas: 1
  # Two at once could both post the same reply.
  strategy: { type: Recreate }
  selector:
    matchLabels: {{- include "subcrew.labels" $it | nindent 6 }}
  template:
    metadata:
      labels: {{- include "subcrew.labels" $it | nindent 8 }}
    spec:
      {{- include "subcrew.pod" $it | nindent 6 }}
      # The pod's first process then reaps what git leaves behind.
      shareProcessNamespace: true
      containers:
        - {{ include "subcrew.container" $it | indent 10 | trim }}
            - { name: SUBCREW_FORGE_URL, value: {{ .Values.forge.url | quote }} }
            - name: SUBCREW_FORGE_TOKEN
              valueFrom:
                secretKeyRef: { name: {{ .Values.forge.secret | quote }}, key: SUBCREW_FORGE_TOKEN }
          volumeMounts:
            {{- include "subcrew.natsMount" $ | nindent 12 }}
            - { name: clones, mountPath: /var/lib/subcrew }
      volumes:
        {{- include "subcrew.natsVolume" $ | nindent 8 }}
        - { name: clones, emptyDir: {} }
{{- end }}
