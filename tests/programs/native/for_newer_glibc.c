// Linked with a stand-in for a glibc that no host has yet.

long __isoc23_strtol(const char* text, char** end, int base); // NOLINT: glibc's name
unsigned long strlen(const char* text);

long parsed_with_length(const char* text) {
    return __isoc23_strtol(text, 0, 10) + (long)strlen(text);
}
