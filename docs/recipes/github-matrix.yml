name: fuzz
on: pull_request
permissions:
  contents: read
jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        index: [0, 1, 2, 3]
    steps:
      - uses: actions/checkout@v4
      - run: mvn --batch-mode package -DskipTests
      # Findings are for the merge to judge, so only code 2 fails a shard.
      - run: >
          tapfuzz fuzz fuzz/app.har --target http://localhost:8080 --time 5m
          --shard ${{ matrix.index }}/4 -- java -jar target/app.jar || test $? = 1
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.index }}
          path: |
            tapfuzz-out/digest.json
            tapfuzz-out/findings
  merge:
    needs: shard
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - run: tapfuzz merge shards/* --baseline fuzz/baseline.txt
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: tapfuzz
          path: |
            tapfuzz-out/report.html
            tapfuzz-out/baseline.txt
            tapfuzz-out/findings
