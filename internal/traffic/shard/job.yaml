apiVersion: batch/v1
kind: Job
metadata:
  name: {{.Name}}
spec:
  completionMode: Indexed
  completions: {{.Pods}}
  parallelism: {{.Pods}}
  # A pod that fails is not run again, and does not end the others.
  backoffLimitPerIndex: 0
  activeDeadlineSeconds: {{.Deadline}}
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {job-name: {{.Name}}}}
      containers:
        - name: load
          image: {{quote .Image}}
          args:
            {{- range .Args}}
            - {{argument .}}
            {{- end}}
          resources:
            requests: {cpu: "1", memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          {{- if .Secret}}
          volumeMounts:
            - {name: secret, mountPath: {{.Mount}}, readOnly: true}
      volumes:
        - name: secret
          secret: {secretName: {{.Name}}, defaultMode: 0440}
          {{- end}}
