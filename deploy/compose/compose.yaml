# A coordinator and a worker on one machine, with mutual TLS and tokens (see docs/install.md).
#   docker compose up --detach
#   docker compose run --rm muster train train.csv --label y --objective binary -o /out/model.txt
name: muster

x-container: &container
  image: ${MUSTER_IMAGE:-muster:0.1.0-cpu}
  # The image is built from deploy/image, and a registry's of the same name would be a stranger's.
  pull_policy: never
  user: ${MUSTER_USER:?set it to UID:GID, the owner of the data}
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

x-caller: &caller
  MUSTER_COORDINATOR: coordinator:7420
  MUSTER_TLS_CA: /etc/muster/shared/ca.crt
  MUSTER_TLS_CERT: /etc/muster/shared/client.crt
  MUSTER_TLS_KEY: /etc/muster/shared/client.key

x-data: &data
  type: bind
  source: ${MUSTER_DATA:?set it to the folder of the data}
  target: /data
  read_only: true

services:
  # Makes the credentials once, and deals them out so that each service has only its own.
  prepare:
    <<: *container
    user: "0:0"
    cap_add: [CHOWN, DAC_OVERRIDE]
    network_mode: none
    tmpfs: [/tmp]
    environment:
      OWNER: ${MUSTER_USER}
    entrypoint: [sh, -ec]
    command:
      - |
        if [ ! -f /etc/muster/admin/admin.token ]; then
          muster credentials /tmp/made --host coordinator >/dev/null
          cd /tmp/made
          cp tokens coordinator.crt coordinator.key /etc/muster/coordinator
          cp ca.crt client.crt client.key /etc/muster/shared
          cp worker.token /etc/muster/worker
          cp admin.token /etc/muster/admin
        fi
        chown -R "$$OWNER" /etc/muster/* /var/lib/muster
    volumes:
      - shared:/etc/muster/shared
      - coordinator:/etc/muster/coordinator
      - worker:/etc/muster/worker
      - admin:/etc/muster/admin
      - state:/var/lib/muster

  coordinator:
    <<: *container
    command: [coordinator, --listen, "0.0.0.0:7420", --state, /var/lib/muster]
    environment:
      <<: *caller
      MUSTER_TOKENS: /etc/muster/coordinator/tokens
      MUSTER_SERVER_CERT: /etc/muster/coordinator/coordinator.crt
      MUSTER_SERVER_KEY: /etc/muster/coordinator/coordinator.key
      MUSTER_CLIENT_CA: /etc/muster/shared/ca.crt
    healthcheck:
      test: [CMD, muster, health]
      interval: 5s
    volumes:
      - shared:/etc/muster/shared:ro
      - coordinator:/etc/muster/coordinator:ro
      - state:/var/lib/muster
    restart: unless-stopped
    depends_on:
      prepare: {condition: service_completed_successfully}

  worker:
    <<: *container
    command: [worker, --data-root, /data]
    environment:
      <<: *caller
      MUSTER_TOKEN_FILE: /etc/muster/worker/worker.token
    shm_size: 1gb
    volumes:
      - shared:/etc/muster/shared:ro
      - worker:/etc/muster/worker:ro
      - *data
      - /tmp
    restart: unless-stopped
    depends_on:
      coordinator: {condition: service_healthy}

  # The command, for `docker compose run`.
  muster:
    <<: *container
    profiles: [command]
    command: [status]
    environment:
      <<: *caller
      MUSTER_TOKEN_FILE: /etc/muster/admin/admin.token
    volumes:
      - shared:/etc/muster/shared:ro
      - admin:/etc/muster/admin:ro
      - *data
      - ${MUSTER_OUT:-.}:/out
      - /tmp
    depends_on:
      coordinator: {condition: service_healthy}

volumes:
  shared:
  coordinator:
  worker:
  admin:
  state:
