# An example: on each node, record every process named nginx, and send each minute to Pyroscope.
# It has not been tried in a cluster. See docs/fleet.md.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: wallprof
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: wallprof
  template:
    metadata:
      labels:
        app.kubernetes.io/name: wallprof
    spec:
      hostPID: true
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      containers:
        - name: wallprof
          # No image is published. Build one with sh, curl and the static wallprof, and name it here.
          image: YOUR-IMAGE
          command: [wallprof]
          # Kubernetes expands $(NAME), and leaves $NAME to the shell of --exec.
          args:
            - --pid=$(SERVICE)
            - --every=60s
            - --max-files=60
            - --output=%F-%T.pb.gz
            - >-
              --exec=curl -fsS --max-time 20 --retry 3
              -H "Content-Type: application/octet-stream" --data-binary "@$1"
              "$PYROSCOPE_URL/ingest?format=pprof&from=$WALLPROF_START&until=$WALLPROF_END&name=$SERVICE%7Bhost=$NODE%7D"
          workingDir: /var/lib/wallprof
          env:
            - name: SERVICE
              value: nginx
            - name: PYROSCOPE_URL
              value: http://pyroscope:4040
            - name: NODE
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: TMPDIR
              value: /var/lib/wallprof
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [SYS_PTRACE, DAC_READ_SEARCH, PERFMON, IPC_LOCK, SYS_ADMIN]
            # A runtime's default profile lets a container read only processes with that profile.
            appArmorProfile:
              type: Unconfined
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
          volumeMounts:
            - name: files
              mountPath: /var/lib/wallprof
      volumes:
        - name: files
          emptyDir: {}
