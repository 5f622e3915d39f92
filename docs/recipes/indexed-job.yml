apiVersion: batch/v1
kind: Job
metadata:
  name: tapfuzz
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        # An image of yours with tapfuzz, a JDK, the app and its recording.
        - name: shard
          image: registry.example.test/app-with-tapfuzz
          command:
            - sh
            - -c
            - >
              tapfuzz fuzz app.har --target http://localhost:8080 --time 5m
              --shard "$JOB_COMPLETION_INDEX/4" --out "/runs/shard-$JOB_COMPLETION_INDEX"
              -- java -jar app.jar || test $? = 1
          volumeMounts:
            - name: runs
              mountPath: /runs
      volumes:
        # It needs ReadWriteMany. When the job is complete: tapfuzz merge /runs/shard-*
        - name: runs
          persistentVolumeClaim:
            claimName: tapfuzz-runs
