#!/usr/bin/env bash
# Four hosts on this machine, h1 to h4: network namespaces on a bridge, with no way out. They end with the command.
#   hosts.sh within COMMAND...          makes them, and runs COMMAND on a login host beside them
#   hosts.sh [SSH_FLAG...] HOST TEXT    stands in for ssh there: runs the shell command TEXT on HOST
set -eu
PATH=$PATH:/usr/sbin

make_hosts() {
    mkdir -p /run/netns
    mount -t tmpfs none /run/netns
    # The launchers of the other MPIs look names up.
    local names=/run/netns/.hosts
    printf '127.0.0.1 localhost\n10.77.0.100 login\n' >"$names"
    hostname login
    printf '%s\n' "link set lo up" "link add eth0 type bridge" "address add 10.77.0.100/24 dev eth0" \
        "link set eth0 up" | ip -batch -
    for n in 1 2 3 4; do
        echo "10.77.0.$n h$n" >>"$names"
        ip netns add "h$n"
        ip link add "port$n" type veth peer name eth0 netns "h$n"
        ip link set "port$n" master eth0 up
        printf '%s\n' "address add 10.77.0.$n/24 dev eth0" "link set eth0 up" "link set lo up" | ip -n "h$n" -batch -
    done
    mount --bind "$names" /etc/hosts
}

case ${1-} in
within)
    export -f make_hosts
    exec unshare --net --mount --uts bash -euc 'make_hosts; exec "$@"' - "${@:2}"
    ;;
*)
    while (($# > 0)) && [[ $1 != h[1-4] ]]; do shift; done
    if (($# < 2)); then
        echo "usage: $0 within COMMAND..., and within that: $0 [SSH_FLAG...] h1|h2|h3|h4 TEXT" >&2
        exit 2
    fi
    exec ip netns exec "$1" unshare --uts sh -c "hostname $1; ${*:2}"
    ;;
esac
