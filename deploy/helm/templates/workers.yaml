{{- $workers := .Values.workers -}}
{{- $it := dict "root" . "name" "worker" "seccomp" $workers.seccompProfile -}}

{{- define "subcrew.worker" -}}
{{ include "subcrew.container" . }}
  - { name: SUBCREW_HOST, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
  - { name: SUBCREW_SLOTS, value: {{ .values.slots | quote }} }
  - { name: SUBCREW_LEASE, value: {{ .values.lease | quote }} }
  - { name: SUBCREW_DRAIN, value: "{{ int .values.drainSeconds }}s" }
{{- end -}}

# A StatefulSet, so that a host's name, and with it its queues and whether it is drained, last.
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "subcrew.metadata" $it | nindent 2 }}
spec:
  {{- if not $workers.autoscaling.enabled }}
  replicas: {{ $workers.replicas }}
  {{- end }}
  serviceName: {{ .Release.Name }}-worker
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "subcrew.labels" $it | nindent 6 }}
  template:
    metadata:
      labels: {{- include "subcrew.labels" $it | nindent 8 }}
    spec:
      {{- include "subcrew.pod" $it | nindent 6 }}
      nodeSelector: {{ toJson $workers.nodeSelector }}
      tolerations: {{ toJson $workers.tolerations }}
      # The worktree-manager ends the processes that a runner has left behind. The sandbox hides the
      # pod's other processes from agents and checks.
      shareProcessNamespace: true
      # The drain, and then time to save the work that is cut short.
      terminationGracePeriodSeconds: {{ add $workers.drainSeconds 60 }}
      # As a sidecar, it is stopped after the runners.
      initContainers:
        - {{ include "subcrew.worker" (dict "root" . "name" "worktree-manager" "values" $workers "port" 7451) | indent 10 | trim }}
            - { name: SUBCREW_CHECKS, value: {{ $workers.checks | quote }} }
            {{- if $workers.gitSecret }}
            - { name: GIT_CONFIG_GLOBAL, value: /etc/subcrew/git/config }
            {{- end }}
          restartPolicy: Always
          volumeMounts:
            {{- include "subcrew.natsMount" $ | nindent 12 }}
            - { name: state, mountPath: /var/lib/subcrew }
            {{- if $workers.gitSecret }}
            - { name: git, mountPath: /etc/subcrew/git, readOnly: true }
            {{- end }}
      containers:
        {{- range $index, $name := list "planner" "implementer-runner" "reviewer-runner" }}
        - {{ include "subcrew.worker" (dict "root" $ "name" $name "values" $workers "port" (add 7452 $index)) | indent 10 | trim }}
          {{- with $workers.agentSecret }}
          envFrom:
            - secretRef: { name: {{ . | quote }} }
          {{- end }}
          volumeMounts:
            {{- include "subcrew.natsMount" $ | nindent 12 }}
            - { name: state, mountPath: /var/lib/subcrew }
        {{- end }}
      volumes:
        {{- include "subcrew.natsVolume" $ | nindent 8 }}
        # Clones and worktrees. The remote holds whatever a finished turn has written.
        - { name: state, emptyDir: {} }
        {{- with $workers.gitSecret }}
        - { name: git, secret: { secretName: {{ . | quote }} } }
        {{- end }}
{{- if $workers.autoscaling.enabled }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "subcrew.metadata" $it | nindent 2 }}
spec:
  scaleTargetRef: { kind: StatefulSet, name: {{ .Release.Name }}-worker }
  # A queue can be measured only once a worker has pulled from it.
  minReplicaCount: {{ max 1 $workers.autoscaling.minReplicas }}
  maxReplicaCount: {{ $workers.autoscaling.maxReplicas }}
  triggers:
    {{- range list "planner" "implementer-runner" "reviewer-runner" }}
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: {{ $.Release.Name }}-nats.{{ $.Release.Namespace }}.svc:8222
        account: subcrew
        stream: SUBCREW_JOBS
        consumer: {{ . }}_any
        lagThreshold: {{ $workers.slots | quote }}
    {{- end }}
{{- end }}
