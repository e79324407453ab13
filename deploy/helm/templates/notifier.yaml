{{- if .Values.notifier.secret }}
{{- $it := dict "root" . "name" "notifier" "values" .Values.notifier "port" 7451 }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "subcrew.metadata" $it | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels: {{- include "subcrew.labels" $it | nindent 6 }}
  template:
    metadata:
      labels: {{- include "subcrew.labels" $it | nindent 8 }}
    spec:
      {{- include "subcrew.pod" $it | nindent 6 }}
      containers:
        - {{ include "subcrew.container" $it | indent 10 | trim }}
            - { name: SUBCREW_NOTIFY, value: /etc/subcrew/notify/notify.toml }
          volumeMounts:
            {{- include "subcrew.natsMount" $ | nindent 12 }}
            - { name: notify, mountPath: /etc/subcrew/notify, readOnly: true }
      volumes:
        {{- include "subcrew.natsVolume" $ | nindent 8 }}
        - { name: notify, secret: { secretName: {{ .Values.notifier.secret | quote }} } }
{{- end }}
