#pragma once

// Winsock's own header would bring all macros of Windows along.

#include <cstddef>
#include <cstdint>

enum { AF_INET = 2, AF_INET6 = 23, INET6_ADDRSTRLEN = 65 };

extern "C" uint16_t htons(uint16_t number);
extern "C" const char* inet_ntop(int family, const void* address, char* text, size_t size);
