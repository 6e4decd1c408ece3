#pragma once

#include <sys/user.h>

constexpr int ELF_PRARGSZ = 80;

struct elf_prstatus {
    struct {
        int32_t si_signo, si_code, si_errno;
    } pr_info;
    int16_t pr_cursig;
    uint64_t signals[2];
    int32_t pr_pid, pr_ppid, pr_pgrp, pr_sid;
    uint64_t times[8];
    uint64_t pr_reg[27];
    int32_t pr_fpvalid;
};

struct elf_prpsinfo {
    uint32_t before[6];
    int32_t pr_pid, pr_ppid, pr_pgrp, pr_sid;
    char pr_fname[16];
    char pr_psargs[ELF_PRARGSZ];
};
