#!/bin/sh
# Runs a command where loopback is the only network; or plainly, where the system forbids that.
set -eu

# Sets the flags of `lo` to "up", since a bare machine has no `ip`.
up='import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))'
if unshare --map-root-user --net python -c "$up" 2>/dev/null; then
  exec unshare --map-root-user --net sh -c 'python -c "$0" && exec "$@"' "$up" "$@"
fi
echo "note: network namespaces are not available, so only Ray's settings keep it on loopback" >&2
exec "$@"
