/* The runtime of an exported libFuzzer target. It draws from the fuzzer's bytes, and undoes each run.
   Nothing is confined here: only the calls that the model of the outside world stands in for are kept from the real one. */
#include "runtime.h"

#include <search.h>
#include <setjmp.h>

#include "draws.c"

#include "world.c"

enum { MOST_BYTES = 64 << 20, MOST_DRAWS_PAST_THE_END = 1 << 17, ALLOCATION_SITE = 0 };

extern char disprove_data_first[], disprove_data_last[], disprove_bss_first[], disprove_bss_last[];
void disprove_harness(void);
__attribute__((weak)) int __sanitizer_get_ownership(const volatile void *block);
__attribute__((weak)) void __asan_poison_memory_region(void *start, size_t size);

static struct exchange own_exchange = {0};
struct exchange *disprove_exchange = &own_exchange;
static jmp_buf after_run;
static int is_running;
static const uint8_t *front, *back;
static uint32_t draws_past_the_end;
static void *blocks;
static size_t bytes_allocated;
static struct { const char *bytes; size_t size; FILE *stream; } input;

void disprove_end(enum ending ending, uintptr_t place) {
    (void)ending, (void)place;
    if (!is_running) _exit(0);
    _longjmp(after_run, 1);
}

void __wrap_abort(void) { disprove_end(QUIT, 0); }
void __wrap_exit(void) __attribute__((alias("__wrap_abort")));
void __wrap__exit(void) __attribute__((alias("__wrap_abort")));
void __wrap__Exit(void) __attribute__((alias("__wrap_abort")));
void __wrap_quick_exit(void) __attribute__((alias("__wrap_abort")));

void __disprove_fail(const char *what) {
    fprintf(stderr, "%s does not hold\n", what);
    abort();
}

void __disprove_tag(const void *block, unsigned tag) { (void)block, (void)tag; }
void __disprove_in_entry(int inside) { (void)inside; }
void __disprove_stub_called(unsigned stub) { (void)stub; }

/* tape_bytes.rs describes the form, and reads it too. */
uint64_t disprove_invent(enum kind kind, uint32_t stream, uint32_t most) {
    static const uint8_t widths[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 2, 3};
    enum { IS_RELATIVE = 1 << 23 };
    uint64_t bits = 0;
    (void)stream, (void)most;
    if (front == back && ++draws_past_the_end > MOST_DRAWS_PAST_THE_END) disprove_end(EXHAUSTED, 0);
    if (kind == I8 || kind == U8) return front < back ? *front++ : 0;
    for (int at = 0; at < widths[kind] && front < back; at++) bits |= (uint64_t)*--back << 8 * at;
    if (kind == LENGTH && bits & IS_RELATIVE) {
        uint64_t left = back - front, spared = bits - IS_RELATIVE;
        return left > spared ? left - spared : 0;
    }
    return kind == BOOL ? bits & 1 : bits;
}

void disprove_start_inventing(uint64_t seed) { (void)seed; }

static int by_address(const void *one, const void *other) {
    return ((uintptr_t)one > (uintptr_t)other) - ((uintptr_t)one < (uintptr_t)other);
}

/* What a run leaves allocated is freed after it. */
static void *kept(void *block) {
    if (block && is_running) tsearch(block, &blocks, by_address);
    return block;
}

/* The C library may have freed it, as getline does. */
static void release(void *block) {
    if (!__sanitizer_get_ownership || __sanitizer_get_ownership(block)) free(block);
}

int __lsan_is_turned_off(void) { return 1; }

static void count_bytes(size_t size) {
    if (is_running && (size > MOST_BYTES || (bytes_allocated += size) > MOST_BYTES)) disprove_end(EXHAUSTED, 0);
}

static int must_fail(size_t size) {
#ifdef DISPROVE_MALLOC_MAY_FAIL
    if (is_running && __disprove_bool(ALLOCATION_SITE)) return errno = ENOMEM;
#endif
    count_bytes(size);
    return 0;
}

void *__wrap_malloc(size_t size) { return must_fail(size) ? NULL : kept(malloc(size)); }
char *__wrap_strdup(const char *text) { return must_fail(0) ? NULL : kept(strdup(text)); }
char *__wrap_strndup(const char *text, size_t most) { return must_fail(0) ? NULL : kept(strndup(text, most)); }

void *__wrap_calloc(size_t count, size_t size) {
    size_t total;
    return must_fail(__builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total) ? NULL : kept(calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size) {
    if (must_fail(size)) return NULL;
    tdelete(block, &blocks, by_address);
    return kept(realloc(block, size));
}

void __wrap_free(void *block) {
    tdelete(block, &blocks, by_address);
    free(block);
}

void *__disprove_block(unsigned long size) {
    count_bytes(size);
    void *block = kept(calloc(1, size ? size : 1));
    if (!size && __asan_poison_memory_region) __asan_poison_memory_region(block, 1);
    return block;
}

void *__disprove_unset_block(unsigned long size) { return __disprove_block(size); }
void *__disprove_guessed_block(unsigned long size) { return __disprove_block(size); }

static ssize_t read_input(void *unused, char *to, size_t size) {
    (void)unused;
    if (size > input.size) size = input.size;
    memcpy(to, input.bytes, size);
    input.bytes += size;
    input.size -= size;
    return size;
}

static int close_input(void *unused) {
    (void)unused;
    input.stream = NULL;
    return 0;
}

void __disprove_standard_input(const char *bytes, unsigned long size) {
    input.bytes = bytes;
    input.size = size;
    stdin = input.stream = fopencookie(NULL, "r", (cookie_io_functions_t){.read = read_input, .close = close_input});
}

/* Not memcpy, which the sanitizer would stop at the gaps between variables. */
static void copy_unchecked(volatile char *to, const char *from, size_t size) {
    typedef uint64_t __attribute__((may_alias, aligned(1))) word;
    size_t done = 0;
    for (; done + sizeof(word) <= size; done += sizeof(word)) *(volatile word *)(to + done) = *(const word *)(from + done);
    for (; done < size; done++) to[done] = from[done];
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const struct job all_invented = {0, 1};
    static char *saved;
    static FILE *own_input;
    size_t data_size = (uintptr_t)disprove_data_last - (uintptr_t)disprove_data_first;
    size_t bss_size = (uintptr_t)disprove_bss_last - (uintptr_t)disprove_bss_first;
    if (!saved) {
        saved = malloc(data_size + bss_size);
        copy_unchecked(saved, disprove_data_first, data_size);
        copy_unchecked(saved + data_size, disprove_bss_first, bss_size);
        own_input = stdin;
        own_exchange.mode = SEARCHING;
    }
    front = bytes;
    back = bytes + size;
    bytes_allocated = draws_past_the_end = errno = 0;
    disprove_start_draws(&all_invented);
    is_running = 1;
    if (!_setjmp(after_run)) disprove_harness();
    is_running = 0;

    forget_world();
    if (input.stream) fclose(input.stream);
    stdin = own_input;
    tdestroy(blocks, release);
    blocks = NULL;
    copy_unchecked(disprove_data_first, saved, data_size);
    copy_unchecked(disprove_bss_first, saved + data_size, bss_size);
    return 0;
}
