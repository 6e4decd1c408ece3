# shellcheck shell=bash
# What the emulated machines share. Source this from the project's root.

# emulate JOB SCRIPT QEMU ARGUMENTS...
# The machine gets the folder JOB, runs the script as `command` in it, and leaves its exit status in `status`.
emulate() {
    local job=$1 script=$2
    mkdir -p "$job"
    rm -f "$job/status"
    printf '%s\n' "$script" >"$job/command"
    "${@:3}" -smp 2 -accel tcg,tb-size=2048 -nodefaults -display none -serial stdio -no-reboot \
        -virtfs "local,security_model=none,multidevs=remap,mount_tag=job,path=$job" </dev/null |
        stdbuf --output=0 tr -d '\r'
    return "$(cat "$job/status")"
}
