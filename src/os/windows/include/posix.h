#pragma once

// Every file of the Windows build starts with this. It adds the few names of POSIX that MinGW
// lacks. The other headers here have the layouts of Linux, whose files are read on Windows too.

#define _FILE_OFFSET_BITS 64
#define _POSIX_THREAD_SAFE_FUNCTIONS 200112L
#define _PID_T_
using pid_t = int;

#include <io.h>
#include <stdlib.h>
#include <sys/types.h>
#include <time.h>
#include <unistd.h>

#undef X_OK
#define X_OK F_OK
#define secure_getenv getenv
#define timegm _mkgmtime64
// MinGW's is true for any device, also for NUL.
#define isatty is_console

int is_console(int fd);
extern "C" void* memmem(const void* bytes, size_t size, const void* part, size_t part_size);
