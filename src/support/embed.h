#pragma once

// The bytes of a file that ui/bundle.mjs has written, and a zero, under this symbol.
#define EMBED(symbol, name)                                                                        \
    asm(".pushsection .rodata\n" #symbol ":\n.incbin \"" CLRSCOPE_PAGE "/" name                    \
        "\"\n.byte 0\n.popsection");                                                               \
    extern "C"                                                                                     \
        [[gnu::visibility("hidden")]] const char symbol[] // NOLINT(bugprone-macro-parentheses)
