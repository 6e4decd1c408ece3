#pragma once

#include <elf.h>

// Only arm64 asks.
uint64_t getauxval(uint64_t kind);
