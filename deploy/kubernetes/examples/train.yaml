# Trains on a cluster called muster, whose data.claim is datasets, and saves the model there.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  backoffLimit: 3
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The volume must let this user write. An fsGroup could change every file on it.
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: train
          # The workers train, so this pod needs no GPU.
          image: muster:0.1.0-gpu
          args:
            - train
            - /data/train.csv
            - --label=y
            - --objective=binary
            - --output=/data/model.txt
            # A pod that replaces this one follows the same job, and does not start another.
            - --id=$(JOB_UID)
          env:
            - name: JOB_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
            - {name: MUSTER_COORDINATOR, value: "muster-coordinator:7420"}
            - {name: MUSTER_TOKEN_FILE, value: /etc/muster/admin.token}
            - {name: MUSTER_TLS_CA, value: /etc/muster/ca.crt}
            - {name: MUSTER_TLS_CERT, value: /etc/muster/client.crt}
            - {name: MUSTER_TLS_KEY, value: /etc/muster/client.key}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: credentials, mountPath: /etc/muster, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: credentials
          secret:
            secretName: muster-admin
        - name: data
          persistentVolumeClaim:
            claimName: datasets
