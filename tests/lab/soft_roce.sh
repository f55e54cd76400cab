#!/bin/sh
# Usage, under scripts/lab: tests/lab/soft_roce.sh COMMAND [ARGUMENT...]
# Gives the guest an RDMA device, rxe0, which is the kernel's RoCE in software, and runs the command.
set -eu
: "${IN_LAB:?it loads kernel modules, so it runs only under scripts/lab}"
if [ ! -e /sys/class/infiniband/rxe0 ]; then
    modprobe -a dummy rdma_rxe rdma_ucm crc32_generic
    ip link add roce0 mtu 9000 up type dummy
    ip address add 10.9.0.1/24 dev roce0
    rdma link add rxe0 type rxe netdev roce0
    chmod 666 /dev/infiniband/*
fi
exec "$@"
