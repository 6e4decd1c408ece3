#!/busybox sh
# shellcheck shell=sh
# The first process of the emulated machine. It runs the script `command` of the shared folder `job`.
/busybox mkdir -p /tools /new
/busybox --install -s /tools
export PATH=/tools
# The kernels of kernel.sh have these built in.
for module in /modules/*; do
    insmod "$module" 2>/dev/null
done
share() {
    mkdir -p "/new$2"
    mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,access=client,$3" "$1" "/new$2"
}
mount -t tmpfs -o mode=755 root /new
share usr /usr ro,cache=loose
share etc /etc ro,cache=loose
share job /job cache=mmap
project=$(cat /new/job/project)
share project "$project" ro,cache=loose
share build "$project/build" ro,cache=loose
cd /new || exit
ln -s usr/bin usr/sbin usr/lib .
mkdir proc sys dev mnt root run tmp
mount -t proc proc proc
mount -t sysfs sys sys
mount -t cgroup2 groups sys/fs/cgroup
mount -t devtmpfs dev dev
mkdir dev/shm dev/pts
mount -t tmpfs shared dev/shm
mount -t devpts terminals dev/pts
mount -t tmpfs -o size=80% tmp tmp
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
ip link set lo up
export HOME=/root PATH=/usr/bin:/usr/sbin
exec /busybox switch_root /new /usr/bin/bash -c 'setsid bash /job/command </dev/null; echo $? >/job/status; busybox poweroff -f'
