// The runtime needs a C++ library, and Debian has none for musl. This is what its own lacks there.
#define _GNU_SOURCE
#include <link.h>
#include <locale.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>

char __libc_single_threaded;

// libgcc has these only under an old version, which musl does not look at.
uint32_t __cpu_model[4];

int __cpu_indicator_init(void) {
    return 0;
}

size_t __strftime_l(char* out, size_t size, const char* form, const struct tm* time,
                    locale_t locale) {
    return strftime_l(out, size, form, time, locale);
}

uint32_t arc4random(void) {
    uint32_t value = 0;
    return getrandom(&value, sizeof value, 0) > 0 ? value : 0;
}

// The runtime learns of a thread's end through a destructor of this kind.
struct destructor {
    void (*call)(void*);
    void* object;
    struct destructor* next;
};
static pthread_key_t key;

static void destroy_all(void* first) {
    for (struct destructor* each = first; each != NULL; each = first) {
        each->call(each->object);
        first = each->next;
        free(each);
    }
}

__attribute__((constructor)) static void make_key(void) {
    pthread_key_create(&key, destroy_all);
}

int __cxa_thread_atexit_impl(void (*call)(void*), void* object, void* library) {
    struct destructor* added = malloc(sizeof *added);
    *added = (struct destructor){call, object, pthread_getspecific(key)};
    return pthread_setspecific(key, added);
}

// Of glibc's answer, the unwinder reads only the last field.
struct found_object {
    uint64_t address;
    void* unused[3];
    void* frame_header;
};

static int visit(struct dl_phdr_info* library, size_t size, void* passed) {
    struct found_object* found = passed;
    int is_inside = 0;
    found->frame_header = NULL;
    for (const ElfW(Phdr)* each = library->dlpi_phdr;
         each < library->dlpi_phdr + library->dlpi_phnum; ++each) {
        const uint64_t start = library->dlpi_addr + each->p_vaddr;
        is_inside |= each->p_type == PT_LOAD && found->address - start < each->p_memsz;
        found->frame_header = each->p_type == PT_GNU_EH_FRAME ? (void*)start : found->frame_header;
    }
    return is_inside;
}

int _dl_find_object(void* address, struct found_object* found) {
    found->address = (uint64_t)address;
    return dl_iterate_phdr(visit, found) != 0 ? 0 : -1;
}
