{{- $it := dict "root" . "name" "scheduler" "values" .Values.scheduler "port" 7451 -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "subcrew.metadata" $it | nindent 2 }}
spec:
  replicas: {{ .Values.scheduler.replicas }}
  selector:
    matchLabels: {{- include "subcrew.labels" $it | nindent 6 }}
  template:
    metadata:
      labels: {{- include "subcrew.labels" $it | nindent 8 }}
    spec:
      {{- include "subcrew.pod" $it | nindent 6 }}
      containers:
        - {{ include "subcrew.container" $it | indent 10 | trim }}
          volumeMounts:
            {{- include "subcrew.natsMount" $ | nindent 12 }}
      volumes:
        {{- include "subcrew.natsVolume" $ | nindent 8 }}
