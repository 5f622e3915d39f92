#!/usr/bin/env bash
# One call of most methods of aria2's JSON-RPC interface, as its manual describes them.
# shellcheck source=bench/sessions/calls.sh
source "$(dirname "$0")/calls.sh"

# rpc METHOD [PARAMS]
rpc() {
  send POST /jsonrpc "{\"jsonrpc\": \"2.0\", \"id\": \"q\", \"method\": \"aria2.$1\", \"params\": [${2-}]}"
}

rpc getVersion
rpc getSessionInfo
rpc addUri '["http://files.test/a.iso"], {"pause": "true", "split": "2", "out": "a.iso"}, 0'
gid=\"$(pick .result)\"
rpc tellStatus "$gid"
rpc tellStatus "$gid"', ["gid", "status", "totalLength"]'
rpc getUris "$gid"
rpc getFiles "$gid"
rpc getOption "$gid"
rpc changeOption "$gid"', {"max-download-limit": "20K"}'
rpc changeUri "$gid"', 1, [], ["http://mirror.test/a.iso"]'
rpc changePosition "$gid"', 0, "POS_SET"'
rpc tellWaiting '0, 10'
rpc tellActive '["gid", "status"]'
rpc getPeers "$gid"
rpc getServers "$gid"
rpc unpause "$gid"
rpc pause "$gid"
rpc remove "$gid"
rpc tellStopped '0, 10, ["gid", "errorCode"]'
rpc removeDownloadResult "$gid"
rpc getGlobalOption
rpc changeGlobalOption '{"max-concurrent-downloads": "3"}'
rpc getGlobalStat
rpc pauseAll
rpc unpauseAll
rpc purgeDownloadResult
