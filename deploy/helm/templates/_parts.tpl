{{/* Each part takes a dict of `root` and `name`: a service, "worker" or "nats". */}}

{{- define "subcrew.labels" -}}
app.kubernetes.io/name: subcrew
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .name }}
{{- end }}

{{- define "subcrew.metadata" -}}
name: {{ .root.Release.Name }}-{{ .name }}
labels: {{- include "subcrew.labels" . | nindent 2 }}
{{- end }}

{{/* Here `name` is a variable's, and its key in the Secret. */}}
{{- define "subcrew.secret" -}}
- name: {{ .name }}
  valueFrom:
    secretKeyRef: { name: {{ .root.Values.secret | quote }}, key: {{ .name }} }
{{- end }}

{{- define "subcrew.pod" -}}
automountServiceAccountToken: false
# Its variables would be mistaken for settings.
enableServiceLinks: false
imagePullSecrets: {{ toJson .root.Values.imagePullSecrets }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {{ .seccomp | default (dict "type" "RuntimeDefault") | toJson }}
{{- end }}

{{- define "subcrew.confined" -}}
securityContext:
  allowPrivilegeEscalation: false
  capabilities: { drop: [ALL] }
{{- end }}

{{/* Items of `volumeMounts` and `volumes`, if NATS has TLS. These two take the root. */}}
{{- define "subcrew.natsMount" -}}
{{- if .Values.nats.tlsSecret -}}
- { name: nats-ca, mountPath: /etc/subcrew/nats, readOnly: true }
{{- end }}
{{- end }}

{{- define "subcrew.natsVolume" -}}
{{- with .Values.nats.tlsSecret -}}
- { name: nats-ca, secret: { secretName: {{ . | quote }}, items: [{ key: ca.crt, path: ca.crt }] } }
{{- end }}
{{- end }}

{{/* A service's container, with its probes on `port`. It ends in `env`, for the caller to go on. */}}
{{- define "subcrew.container" -}}
{{- $nats := printf "%s-nats" .root.Release.Name -}}
name: {{ .name }}
image: {{ .values.image | default .root.Values.image | quote }}
args: [serve, {{ .name }}]
resources: {{ toJson .values.resources }}
{{ include "subcrew.confined" . }}
livenessProbe: { httpGet: { path: /healthz, port: {{ .port }} }, timeoutSeconds: 5, failureThreshold: 6 }
readinessProbe: { httpGet: { path: /readyz, port: {{ .port }} }, timeoutSeconds: 5 }
env:
  - name: SUBCREW_NATS_PASSWORD
    valueFrom:
      secretKeyRef: { name: {{ .root.Values.secret | quote }}, key: NATS_{{ .name | upper | replace "-" "_" }}_PASSWORD }
  - name: SUBCREW_NATS_URL
    value: nats://{{ .name }}:$(SUBCREW_NATS_PASSWORD)@{{ $nats }}-0.{{ $nats }}:4222,nats://{{ $nats }}-1.{{ $nats }}:4222,nats://{{ $nats }}-2.{{ $nats }}:4222
  - { name: SUBCREW_HOME, value: /var/lib/subcrew/home }
  - { name: SUBCREW_PROBES, value: "0.0.0.0:{{ .port }}" }
  - { name: SUBCREW_LOG_FORMAT, value: json }
  {{- if .root.Values.nats.tlsSecret }}
  - { name: SUBCREW_NATS_CA, value: /etc/subcrew/nats/ca.crt }
  {{- end }}
  {{- range $name, $value := .root.Values.env }}
  - { name: {{ $name | quote }}, value: {{ $value | quote }} }
  {{- end }}
{{- end }}
