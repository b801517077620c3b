# A player must reach one particular game server. So each pod has a service of its own, below, and a
# public name that points to it: game-0.play.example.com and so on.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: game
spec:
  replicas: 3
  podManagementPolicy: Parallel
  # Time for a new server to be listed everywhere before the next one drains.
  minReadySeconds: 5
  selector:
    matchLabels: { app: game }
  template:
    metadata:
      labels: { app: game }
    spec:
      # SIGTERM starts a drain. This is longer than game_server.drain_limit.
      terminationGracePeriodSeconds: 150
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: game }
      containers:
        - name: game
          image: muster
          command:
            - game-server
            - --name=$(POD_NAME)
            - --listen=0.0.0.0:7411
            - --public-url=https://$(POD_NAME).$(PUBLIC_DOMAIN)
            - --cluster-listen=0.0.0.0:7511
            - --cluster-url=https://$(POD_IP):7511
          env:
            - { name: MUSTER_CONFIG, value: /etc/muster/muster.toml }
            - { name: PUBLIC_DOMAIN, value: play.example.com }
            - name: POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - name: POD_IP
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
          ports:
            - { name: players, containerPort: 7411 }
            - { name: quic, containerPort: 7411, protocol: UDP }
            - { name: cluster, containerPort: 7511 }
            - { name: metrics, containerPort: 7409 }
          startupProbe:
            grpc: { port: 7411, service: liveness }
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            grpc: { port: 7411, service: liveness }
            timeoutSeconds: 5
          readinessProbe:
            grpc: { port: 7411 }
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            requests: { cpu: "1", memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/muster, readOnly: true }
            - { name: data, mountPath: /var/lib/muster }
            - { name: cluster, mountPath: /run/muster/cluster, readOnly: true }
            - { name: tls, mountPath: /run/muster/tls, readOnly: true }
      volumes:
        - { name: config, configMap: { name: muster } }
        - { name: cluster, secret: { secretName: muster-cluster } }
        - { name: tls, secret: { secretName: muster-tls } }
  # For the results that wait while the store is down.
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 1Gi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: game
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: game }
---
apiVersion: v1
kind: Service
metadata:
  name: game-0
spec:
  type: LoadBalancer
  # Keeps the player's address, by which connections and seats are limited.
  externalTrafficPolicy: Local
  # A draining server is not ready, but its players must still reach it.
  publishNotReadyAddresses: true
  selector: { statefulset.kubernetes.io/pod-name: game-0 }
  ports:
    - { name: players, port: 443, targetPort: players }
    - { name: quic, port: 443, targetPort: quic, protocol: UDP }
---
apiVersion: v1
kind: Service
metadata:
  name: game-1
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  publishNotReadyAddresses: true
  selector: { statefulset.kubernetes.io/pod-name: game-1 }
  ports:
    - { name: players, port: 443, targetPort: players }
    - { name: quic, port: 443, targetPort: quic, protocol: UDP }
---
apiVersion: v1
kind: Service
metadata:
  name: game-2
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  publishNotReadyAddresses: true
  selector: { statefulset.kubernetes.io/pod-name: game-2 }
  ports:
    - { name: players, port: 443, targetPort: players }
    - { name: quic, port: 443, targetPort: quic, protocol: UDP }
