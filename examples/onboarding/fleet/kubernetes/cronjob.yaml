# Keeps the data folder on a volume in step with a repository. Change the image, the signer, the URL, and its
# host in `[credential]`. Then:
#
#   kubectl create secret generic osaurus --from-env-file=secrets.env
#   kubectl apply -f cronjob.yaml
#
# secrets.env holds GIT_TOKEN, OSAURUS_VAULT_KEY (from `openssl rand -base64 32`) and the document's ANTHROPIC_API_KEY.
apiVersion: v1
kind: ConfigMap
metadata:
  name: osaurus-git
data:
  gitconfig: |
    [gpg "ssh"]
      allowedSignersFile = /etc/osaurus/allowed_signers
    [credential "https://git.example.com"]
      helper = "!f() { echo username=git; echo \"password=$GIT_TOKEN\"; }; f"
  allowed_signers: |
    releases@example.com ssh-ed25519 PUBLIC_KEY
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: osaurus-data
spec:
  # The store is SQLite, so every pod that mounts this must be on one node, and it must not be a network file system.
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: osaurus-sync
spec:
  schedule: "*/15 * * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 600
  jobTemplate:
    spec:
      # The next run is the retry.
      backoffLimit: 0
      activeDeadlineSeconds: 840
      template:
        metadata:
          labels:
            osaurus-data: mounted
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          # Give the pods that run the agents this label too, and the same OSAURUS_VAULT_KEY.
          affinity:
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels:
                      osaurus-data: mounted
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            fsGroup: 10001
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: sync
              image: registry.example.com/osaurus:0.1.0
              # --yes accepts whatever the commit asks for, so only a signed one will do.
              args: [config, sync, "https://git.example.com/team/agents.git", --verify-signature, --prune, --yes]
              envFrom:
                - secretRef:
                    name: osaurus
              env:
                - {name: OSAURUS_DATA_DIR, value: /var/lib/osaurus/data}
                - {name: OSAURUS_CACHE_DIR, value: /var/lib/osaurus/cache}
                - {name: GIT_CONFIG_GLOBAL, value: /etc/osaurus/gitconfig}
              volumeMounts:
                - {name: data, mountPath: /var/lib/osaurus}
                - {name: git, mountPath: /etc/osaurus, readOnly: true}
                - {name: tmp, mountPath: /tmp}
              resources:
                requests: {cpu: 50m, memory: 64Mi}
                limits: {memory: 512Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
          volumes:
            - name: data
              persistentVolumeClaim:
                claimName: osaurus-data
            - name: git
              configMap:
                name: osaurus-git
            - name: tmp
              emptyDir: {}
