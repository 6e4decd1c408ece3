#pragma once

// The bytes of a file that ui/bundle.mjs has written, and a zero, under this symbol.
#define EMBED(symbol, name)                                                                        \
    asm(".section .rodata\n" #symbol ":\n.incbin \"" CLRSCOPE_PAGE "/" name "\"\n.byte 0\n.text"); \
    extern "C" const char symbol[] // NOLINT(bugprone-macro-parentheses)
