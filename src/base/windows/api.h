#pragma once

// The API of Windows. Its macros take common words, so no header that both systems use may have it.

#define WIN32_LEAN_AND_MEAN
#include <windows.h>
