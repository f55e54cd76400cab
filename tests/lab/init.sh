#!/bin/busybox sh
# shellcheck shell=dash
# The first process of the virtual machine that scripts/lab boots. It makes the host's files the root, under a layer
# that takes the writes, runs the job's command there, and switches off. If it fails, the kernel panics and QEMU ends.
set -e
/bin/busybox --install -s /bin
while read -r module; do insmod "/modules/$module"; done </modules/order

mkdir /host /writes /guest
mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 host /host
mount -t tmpfs writes /writes
mkdir /writes/files /writes/work
mount -t overlay -o lowerdir=/host,upperdir=/writes/files,workdir=/writes/work root /guest

cd /guest
mount -t proc proc proc
mount -t sysfs sys sys
mount -t devtmpfs dev dev
mount -t tmpfs run run
mkdir dev/shm dev/pts run/job
mount -t devpts pts dev/pts
mount -t 9p -o trans=virtio,version=9p2000.L job run/job
ln -s /proc/self/fd dev/fd
hostname guest
ip link set lo up

# Setting the port's mode again waits until the output has left. Tests tell by IN_LAB that the kernel is theirs.
exec switch_root /guest /bin/bash -c '
    export PATH=/usr/sbin:/usr/bin HOME=/run IN_LAB=1
    busybox stty -F /dev/ttyS1 raw -echo
    bash /run/job/command </dev/null &>/dev/ttyS1
    echo $? >/run/job/status
    busybox stty -F /dev/ttyS1 raw
    busybox poweroff -nf'
