/* The harness's primitives, and the C library as far as a proof may use it, for CBMC.
   model.rs drops the directives, and each function that a program defines itself or never names. */

#include "model.h"

void free(void *block);

/* To CBMC, a function with this prefix and no body gives any value. */
signed char nondet_disprove_i8(void);
unsigned char nondet_disprove_u8(void);
short nondet_disprove_i16(void);
unsigned short nondet_disprove_u16(void);
int nondet_disprove_i32(void);
unsigned nondet_disprove_u32(void);
long long nondet_disprove_i64(void);
unsigned long long nondet_disprove_u64(void);
float nondet_disprove_f32(void);
double nondet_disprove_f64(void);

/* This assertion must fail: that shows that some run meets every assumption. */
void __disprove_witness(void) {
    if (__disprove_needs_witness) __CPROVER_assert(0, "disprove: a run ends");
}

void __disprove_start(void) {
    __disprove_unit();
    __disprove_witness();
}

/* Draws. An input step stays in the trace when slicing drops its value, so the tape stays aligned. */

signed char __disprove_i8(unsigned site) {
    signed char value = nondet_disprove_i8();
    __CPROVER_input("i8", site, value);
    return value;
}

unsigned char __disprove_u8(unsigned site) {
    unsigned char value = nondet_disprove_u8();
    __CPROVER_input("u8", site, value);
    return value;
}

short __disprove_i16(unsigned site) {
    short value = nondet_disprove_i16();
    __CPROVER_input("i16", site, value);
    return value;
}

unsigned short __disprove_u16(unsigned site) {
    unsigned short value = nondet_disprove_u16();
    __CPROVER_input("u16", site, value);
    return value;
}

int __disprove_i32(unsigned site) {
    int value = nondet_disprove_i32();
    __CPROVER_input("i32", site, value);
    return value;
}

unsigned __disprove_u32(unsigned site) {
    unsigned value = nondet_disprove_u32();
    __CPROVER_input("u32", site, value);
    return value;
}

long long __disprove_i64(unsigned site) {
    long long value = nondet_disprove_i64();
    __CPROVER_input("i64", site, value);
    return value;
}

unsigned long long __disprove_u64(unsigned site) {
    unsigned long long value = nondet_disprove_u64();
    __CPROVER_input("u64", site, value);
    return value;
}

float __disprove_f32(unsigned site) {
    float value = nondet_disprove_f32();
    __CPROVER_input("f32", site, value);
    return value;
}

double __disprove_f64(unsigned site) {
    double value = nondet_disprove_f64();
    __CPROVER_input("f64", site, value);
    return value;
}

_Bool __disprove_bool(unsigned site) {
    unsigned char value = nondet_disprove_u8() & 1;
    __CPROVER_input("bool", site, value);
    return value;
}

unsigned __disprove_choice(unsigned site, unsigned most) {
    unsigned value = nondet_disprove_u32();
    __CPROVER_assume(value <= most);
    __CPROVER_input("choice", site, value);
    return value;
}

unsigned __disprove_length(unsigned site, unsigned most) {
    unsigned value = nondet_disprove_u32();
    __CPROVER_assume(value <= most && value <= 8);
    __CPROVER_input("length", site, value);
    return value;
}

void __disprove_assume(int condition) { __CPROVER_assume(condition); }

void __disprove_fail(const char *what) {
    (void)what;
    __CPROVER_assert(0, "a call of reach_error, or a broken contract");
    __CPROVER_assume(0);
}

void __disprove_in_entry(int inside) { (void)inside; }

void __disprove_stub_called(unsigned stub) {
    (void)stub;
    __CPROVER_assert(0, "disprove: a stub is called");
}

void __disprove_standard_input(const char *bytes, unsigned long size) { (void)bytes, (void)size; }

/* Ends of a run: CBMC drops a path at an empty loop. In a task, model.rs turns __assert_fail into the last one. */

void abort(void) {
    __disprove_witness();
    for (;;) {}
}

void exit(int status) {
    (void)status;
    __disprove_witness();
    for (;;) {}
}

void _exit(int status) {
    (void)status;
    __disprove_witness();
    for (;;) {}
}

void _Exit(int status) {
    (void)status;
    __disprove_witness();
    for (;;) {}
}

void __disprove_assert_quits(const char *text, const char *file, unsigned line, const char *function) {
    (void)text, (void)file, (void)line, (void)function;
    __disprove_witness();
    for (;;) {}
}

/* Guards. conditions/guards.rs calls them where CBMC would check too little. */

long long __disprove_index(long long index, __CPROVER_size_t count) {
    __CPROVER_assert(index >= 0 && (unsigned long long)index < count, "an index is inside its row or field");
    return index;
}

const void *__disprove_not_null(const void *pointer) {
    __CPROVER_assert(pointer != 0, "a pointer to a struct is not null");
    return pointer;
}

void __disprove_addressable(__CPROVER_size_t size) {
    __CPROVER_assert(size <= __disprove_largest_object, "disprove: a block is too large");
}

/* CBMC's own copies can go wrong when their size is not constant. So these watch one byte, which may be
   any of the target's object, and assert that it ends as it should. */

static const unsigned char *__disprove_any_byte(const void *inside) {
    __CPROVER_size_t offset = nondet_disprove_u64();
    if (offset >= __CPROVER_OBJECT_SIZE(inside)) offset = 0;
    return (const unsigned char *)inside - __CPROVER_POINTER_OFFSET(inside) + offset;
}

static __CPROVER_size_t __disprove_distance(const void *from, const void *to) {
    return (__CPROVER_size_t)__CPROVER_POINTER_OFFSET(to) - (__CPROVER_size_t)__CPROVER_POINTER_OFFSET(from);
}

void *__disprove_memset(void *to, int value, __CPROVER_size_t size) {
    __CPROVER_assert(__CPROVER_w_ok(to, size), "memset can write");
    if (!size || !__CPROVER_w_ok(to, size)) return to;
    const unsigned char *byte = __disprove_any_byte(to);
    unsigned char expected = __disprove_distance(to, byte) < size ? (unsigned char)value : *byte;
    __builtin_memset(to, value, size);
    __CPROVER_assert(*byte == expected, "disprove: bytes are misplaced");
    return to;
}

void *__disprove_memmove(void *to, const void *from, __CPROVER_size_t size) {
    int is_valid = __CPROVER_w_ok(to, size) && __CPROVER_r_ok(from, size);
    __CPROVER_assert(is_valid, "a copy can read its source and write its target");
    if (!size || !is_valid) return to;
    const unsigned char *byte = __disprove_any_byte(to);
    __CPROVER_size_t at = __disprove_distance(to, byte);
    unsigned char expected = at < size ? ((const unsigned char *)from)[at] : *byte;
    __builtin___memmove_chk(to, from, size, ~0ul);
    __CPROVER_assert(*byte == expected, "disprove: bytes are misplaced");
    return to;
}

static void __disprove_apart(const void *to, const void *from, __CPROVER_size_t size) {
    int are_apart = __disprove_distance(to, from) >= size && __disprove_distance(from, to) >= size;
    __CPROVER_assert(!__CPROVER_same_object(to, from) || are_apart, "a copy does not overlap its source");
}

void *__disprove_memcpy(void *to, const void *from, __CPROVER_size_t size) {
    __disprove_apart(to, from, size);
    return __disprove_memmove(to, from, size);
}

/* The heap. CBMC's own free is faithful. */

static void *__disprove_allocate(__CPROVER_size_t size, int is_zeroed) {
    __disprove_addressable(size);
    __CPROVER_assume(size <= __disprove_largest_object);
    return __CPROVER_allocate(size, is_zeroed);
}

static int __disprove_allocation_fails(void) { return __disprove_malloc_may_fail && __disprove_bool(-1u); }

void *__disprove_block(unsigned long size) { return __disprove_allocate(size, 1); }

void *__disprove_guessed_block(unsigned long size) { return __disprove_allocate(size, 1); }

void *malloc(__CPROVER_size_t size) {
    if (__disprove_allocation_fails()) return 0;
    return __disprove_allocate(size, 0);
}

void *calloc(__CPROVER_size_t count, __CPROVER_size_t size) {
    __CPROVER_size_t total;
    if (__disprove_allocation_fails() || __builtin_mul_overflow(count, size, &total)) return 0;
    return __disprove_allocate(count * size, 1);
}

void *realloc(void *old, __CPROVER_size_t size) {
    if (__disprove_allocation_fails()) return 0;
    if (!old) return __disprove_allocate(size, 0);
    void *block = 0;
    if (size) {
        __CPROVER_size_t old_size = __CPROVER_OBJECT_SIZE(old);
        block = __disprove_allocate(size, 0);
        __disprove_memmove(block, old, old_size < size ? old_size : size);
    }
    free(old);
    return block;
}

/* Strings. */

static __CPROVER_size_t __disprove_span(const char *text, __CPROVER_size_t most) {
    __CPROVER_size_t length = 0;
    while (length < most && text[length]) length++;
    return length;
}

static char *__disprove_copy_text(char *to, const char *from, __CPROVER_size_t size) {
    __disprove_apart(to, from, size);
    for (__CPROVER_size_t i = 0; i < size; i++) to[i] = from[i];
    return to;
}

static char *__disprove_duplicate(const char *text, __CPROVER_size_t most) {
    if (__disprove_allocation_fails()) return 0;
    __CPROVER_size_t length = __disprove_span(text, most);
    char *copy = __disprove_allocate(length + 1, 1);
    for (__CPROVER_size_t i = 0; i < length; i++) copy[i] = text[i];
    return copy;
}

/* C fixes only the sign of a comparison. */
static int __disprove_compare(const void *left, const void *right, __CPROVER_size_t most, int is_text) {
    const unsigned char *a = left, *b = right;
    for (__CPROVER_size_t i = 0; i < most; i++) {
        if (a[i] != b[i]) {
            int order = nondet_disprove_i32();
            __CPROVER_assume(a[i] < b[i] ? order < 0 : order > 0);
            return order;
        }
        if (is_text && !a[i]) break;
    }
    return 0;
}

char *strdup(const char *text) { return __disprove_duplicate(text, ~0ul); }

char *strndup(const char *text, __CPROVER_size_t most) { return __disprove_duplicate(text, most); }

__CPROVER_size_t strlen(const char *text) { return __disprove_span(text, ~0ul); }

__CPROVER_size_t strnlen(const char *text, __CPROVER_size_t most) { return __disprove_span(text, most); }

int strcmp(const char *left, const char *right) { return __disprove_compare(left, right, ~0ul, 1); }

int strncmp(const char *left, const char *right, __CPROVER_size_t most) {
    return __disprove_compare(left, right, most, 1);
}

int memcmp(const void *left, const void *right, __CPROVER_size_t size) {
    __CPROVER_assert(!size || (__CPROVER_r_ok(left, size) && __CPROVER_r_ok(right, size)), "memcmp can read both");
    return __disprove_compare(left, right, size, 0);
}

void *memchr(const void *start, int wanted, __CPROVER_size_t size) {
    const unsigned char *bytes = start;
    for (__CPROVER_size_t i = 0; i < size; i++)
        if (bytes[i] == (unsigned char)wanted) return (void *)(bytes + i);
    return 0;
}

char *strchr(const char *text, int wanted) {
    for (;; text++) {
        if (*text == (char)wanted) return (char *)text;
        if (!*text) return 0;
    }
}

char *strrchr(const char *text, int wanted) {
    for (const char *last = 0;; text++) {
        if (*text == (char)wanted) last = text;
        if (!*text) return (char *)last;
    }
}

char *strcpy(char *to, const char *from) { return __disprove_copy_text(to, from, __disprove_span(from, ~0ul) + 1); }

char *strcat(char *to, const char *from) {
    __disprove_copy_text(to + __disprove_span(to, ~0ul), from, __disprove_span(from, ~0ul) + 1);
    return to;
}

char *strncpy(char *to, const char *from, __CPROVER_size_t size) {
    __CPROVER_size_t length = __disprove_span(from, size);
    __disprove_copy_text(to, from, length);
    for (; length < size; length++) to[length] = 0;
    return to;
}

/* Numbers. Negating the lowest value overflows here as it does in C. */

int abs(int value) { return value < 0 ? -value : value; }

long labs(long value) { return value < 0 ? -value : value; }

long long llabs(long long value) { return value < 0 ? -value : value; }

/* Characters, in the "C" locale. The library indexes a table, and gives any non-zero value for yes. */

static int __disprove_in_table(int c) {
    __CPROVER_assert(-128 <= c && c <= 255, "the argument of a ctype function is a character or EOF");
    return c;
}

static int __disprove_yes_if(int c, int condition) {
    int yes = nondet_disprove_i32();
    __CPROVER_assume(yes > 0);
    __disprove_in_table(c);
    return condition ? yes : 0;
}

static int __disprove_within(int c, int low, int high) { return low <= c && c <= high; }

static int __disprove_is_alnum(int c) { return __disprove_within(c | 32, 'a', 'z') || __disprove_within(c, '0', '9'); }

int isalnum(int c) { return __disprove_yes_if(c, __disprove_is_alnum(c)); }
int isalpha(int c) { return __disprove_yes_if(c, __disprove_within(c | 32, 'a', 'z')); }
int isblank(int c) { return __disprove_yes_if(c, c == ' ' || c == '\t'); }
int iscntrl(int c) { return __disprove_yes_if(c, __disprove_within(c, 0, 31) || c == 127); }
int isdigit(int c) { return __disprove_yes_if(c, __disprove_within(c, '0', '9')); }
int isgraph(int c) { return __disprove_yes_if(c, __disprove_within(c, '!', '~')); }
int islower(int c) { return __disprove_yes_if(c, __disprove_within(c, 'a', 'z')); }
int isprint(int c) { return __disprove_yes_if(c, __disprove_within(c, ' ', '~')); }
int ispunct(int c) { return __disprove_yes_if(c, __disprove_within(c, '!', '~') && !__disprove_is_alnum(c)); }
int isspace(int c) { return __disprove_yes_if(c, c == ' ' || __disprove_within(c, '\t', '\r')); }
int isupper(int c) { return __disprove_yes_if(c, __disprove_within(c, 'A', 'Z')); }
int isxdigit(int c) { return __disprove_yes_if(c, __disprove_within(c | 32, 'a', 'f') || __disprove_within(c, '0', '9')); }

/* glibc maps a negative char to its unsigned value, and other libraries leave it alone. */
static int __disprove_same_letter(int c) { return __disprove_within(c, -128, -2) && nondet_disprove_u8() ? c + 256 : c; }

int tolower(int c) { return __disprove_within(c, 'A', 'Z') ? c + 32 : __disprove_same_letter(c); }
int toupper(int c) { return __disprove_within(c, 'a', 'z') ? c - 32 : __disprove_same_letter(c); }

/* Output, which may always fail. library.rs allows only formats that read no memory. */

int printf(const char *format, ...) { return (void)format, nondet_disprove_i32(); }

int fprintf(void *stream, const char *format, ...) { return (void)stream, (void)format, nondet_disprove_i32(); }

int putchar(int c) { return (void)c, nondet_disprove_i32(); }

int fflush(void *stream) { return (void)stream, nondet_disprove_i32(); }

int puts(const char *text) {
    if (!__disprove_is_task) __disprove_span(text, ~0ul);
    return nondet_disprove_i32();
}
