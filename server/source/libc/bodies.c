/* The C library, as far as a proof may use it. It is lowered like the user's code, with the same checks, and is not
   preprocessed. Each body allows all that C allows. */

typedef __typeof__(sizeof 0) size;

void *malloc(size bytes);
void *calloc(size count, size each);
void free(void *block);

/* The lowering has a case for each of these. */
int __disprove_any(void);
void __disprove_require(int condition);
void __disprove_readable(const void *start, size bytes);
int __disprove_same_object(const void *one, const void *other);
size __disprove_block_size(const void *start);
void __disprove_copy(void *to, const void *from, size bytes);
void __disprove_fill(void *to, int byte, size bytes);

/* C allows no NULL even with a count of 0, and a compiler may drop a later test for it. */
static void not_null(const void *start) { __disprove_require(start != 0); }

/* Memory. A call by name has a case of its own, so the first three serve calls through a pointer. */

void *__disprove_libc_malloc(size bytes) { return malloc(bytes); }
void *__disprove_libc_calloc(size count, size each) { return calloc(count, each); }
void __disprove_libc_free(void *block) { free(block); }

void *__disprove_libc_realloc(void *old, size bytes) {
    if (!old) return malloc(bytes);
    size old_bytes = __disprove_block_size(old);
    void *block = malloc(bytes);
    if (!block) return 0;
    __disprove_copy(block, old, old_bytes < bytes ? old_bytes : bytes);
    free(old);
    /* For no bytes, glibc gives NULL and other libraries a block. */
    return bytes || __disprove_any() ? block : 0;
}

static void require_apart(const char *to, size to_bytes, const char *from, size from_bytes) {
    if (!__disprove_same_object(to, from)) return;
    __disprove_require(to < from ? (size)(from - to) >= to_bytes : (size)(to - from) >= from_bytes);
}

void *__disprove_libc_memmove(void *to, const void *from, size bytes) {
    __disprove_copy(to, from, bytes);
    return to;
}

void *__disprove_libc_memcpy(void *to, const void *from, size bytes) {
    require_apart(to, bytes, from, bytes);
    __disprove_copy(to, from, bytes);
    return to;
}

void *__disprove_libc_memset(void *to, int byte, size bytes) {
    __disprove_fill(to, byte, bytes);
    return to;
}

/* C fixes only the sign of a comparison. */
static int compare(const unsigned char *left, const unsigned char *right, size most, int is_text) {
    if (!most) not_null(left), not_null(right);
    for (size i = 0; i < most; i++) {
        if (left[i] != right[i]) {
            int order = __disprove_any();
            if (left[i] < right[i]) return order < 0 ? order : -1;
            return order > 0 ? order : 1;
        }
        if (is_text && !left[i]) break;
    }
    return 0;
}

int __disprove_libc_memcmp(const void *left, const void *right, size bytes) {
    if (bytes) __disprove_readable(left, bytes), __disprove_readable(right, bytes);
    return compare(left, right, bytes, 0);
}

void *__disprove_libc_memchr(const void *start, int wanted, size bytes) {
    const unsigned char *all = start;
    if (!bytes) not_null(start);
    for (size i = 0; i < bytes; i++)
        if (all[i] == (unsigned char)wanted) return (void *)(all + i);
    return 0;
}

/* Strings. */

static size span(const char *text, size most) {
    size length = 0;
    if (!most) not_null(text);
    while (length < most && text[length]) length++;
    return length;
}

static char *copy_text(char *to, const char *from, size bytes) {
    for (size i = 0; i < bytes; i++) to[i] = from[i];
    return to;
}

static char *duplicate(const char *text, size most) {
    size length = span(text, most);
    char *copy = malloc(length + 1);
    if (!copy) return 0;
    copy[length] = 0;
    return copy_text(copy, text, length);
}

char *__disprove_libc_strdup(const char *text) { return duplicate(text, -1); }
char *__disprove_libc_strndup(const char *text, size most) { return duplicate(text, most); }
size __disprove_libc_strlen(const char *text) { return span(text, -1); }
size __disprove_libc_strnlen(const char *text, size most) { return span(text, most); }
int __disprove_libc_strcmp(const void *left, const void *right) { return compare(left, right, -1, 1); }
int __disprove_libc_strncmp(const void *left, const void *right, size most) { return compare(left, right, most, 1); }

char *__disprove_libc_strchr(const char *text, int wanted) {
    for (;; text++) {
        if (*text == (char)wanted) return (char *)text;
        if (!*text) return 0;
    }
}

char *__disprove_libc_strrchr(const char *text, int wanted) {
    for (const char *last = 0;; text++) {
        if (*text == (char)wanted) last = text;
        if (!*text) return (char *)last;
    }
}

char *__disprove_libc_strcpy(char *to, const char *from) {
    size bytes = span(from, -1) + 1;
    require_apart(to, bytes, from, bytes);
    return copy_text(to, from, bytes);
}

char *__disprove_libc_strcat(char *to, const char *from) {
    size kept = span(to, -1), added = span(from, -1) + 1;
    require_apart(to, kept + added, from, added);
    copy_text(to + kept, from, added);
    return to;
}

char *__disprove_libc_strncpy(char *to, const char *from, size bytes) {
    size length = span(from, bytes);
    if (!bytes) not_null(to);
    require_apart(to, bytes, from, length < bytes ? length + 1 : bytes);
    copy_text(to, from, length);
    for (; length < bytes; length++) to[length] = 0;
    return to;
}

/* Output, which may always fail. */

int __disprove_libc_putchar(int c) { return (void)c, __disprove_any(); }
int __disprove_libc_puts(const char *text) { return span(text, -1), __disprove_any(); }

/* Characters, in the "C" locale. The library indexes a table, and gives any positive value for yes. */

static int within(int c, int low, int high) { return low <= c && c <= high; }
static int is_alnum(int c) { return within(c | 32, 'a', 'z') || within(c, '0', '9'); }

static int yes_if(int c, int condition) {
    int yes = __disprove_any();
    __disprove_require(within(c, -128, 255));
    return condition ? yes > 0 ? yes : 1 : 0;
}

int __disprove_libc_isalnum(int c) { return yes_if(c, is_alnum(c)); }
int __disprove_libc_isalpha(int c) { return yes_if(c, within(c | 32, 'a', 'z')); }
int __disprove_libc_isblank(int c) { return yes_if(c, c == ' ' || c == '\t'); }
int __disprove_libc_iscntrl(int c) { return yes_if(c, within(c, 0, 31) || c == 127); }
int __disprove_libc_isdigit(int c) { return yes_if(c, within(c, '0', '9')); }
int __disprove_libc_isgraph(int c) { return yes_if(c, within(c, '!', '~')); }
int __disprove_libc_islower(int c) { return yes_if(c, within(c, 'a', 'z')); }
int __disprove_libc_isprint(int c) { return yes_if(c, within(c, ' ', '~')); }
int __disprove_libc_ispunct(int c) { return yes_if(c, within(c, '!', '~') && !is_alnum(c)); }
int __disprove_libc_isspace(int c) { return yes_if(c, c == ' ' || within(c, '\t', '\r')); }
int __disprove_libc_isupper(int c) { return yes_if(c, within(c, 'A', 'Z')); }
int __disprove_libc_isxdigit(int c) { return yes_if(c, within(c | 32, 'a', 'f') || within(c, '0', '9')); }

/* glibc maps a negative char to its unsigned value, and other libraries leave it alone. */
static int same_letter(int c) { return within(c, -128, -2) && __disprove_any() ? c + 256 : c; }

int __disprove_libc_tolower(int c) { return within(c, 'A', 'Z') ? c + 32 : same_letter(c); }
int __disprove_libc_toupper(int c) { return within(c, 'a', 'z') ? c - 32 : same_letter(c); }

/* Integers. Negating the lowest value overflows here as it does in C. */

int __disprove_libc_abs(int value) { return value < 0 ? -value : value; }
long __disprove_libc_labs(long value) { return value < 0 ? -value : value; }
long long __disprove_libc_llabs(long long value) { return value < 0 ? -value : value; }

unsigned short __disprove_libc_bswap16(unsigned short value) { return (unsigned short)(value << 8 | value >> 8); }

unsigned __disprove_libc_bswap32(unsigned value) {
    return value << 24 | (value & 0xff00) << 8 | (value >> 8 & 0xff00) | value >> 24;
}

unsigned long long __disprove_libc_bswap64(unsigned long long value) {
    return (unsigned long long)__disprove_libc_bswap32((unsigned)value) << 32 | __disprove_libc_bswap32(value >> 32);
}

int __disprove_libc_popcount(unsigned bits) {
    bits = (bits & 0x55555555) + (bits >> 1 & 0x55555555);
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    bits = (bits & 0x0f0f0f0f) + (bits >> 4 & 0x0f0f0f0f);
    return (int)((bits + (bits >> 8) + (bits >> 16) + (bits >> 24)) & 0xff);
}

int __disprove_libc_popcountll(unsigned long long bits) {
    return __disprove_libc_popcount((unsigned)bits) + __disprove_libc_popcount(bits >> 32);
}

int __disprove_libc_popcountl(unsigned long bits) { return __disprove_libc_popcountll(bits); }

/* Floats. Only a NaN differs from itself. */

double __disprove_libc_fabs(double value) { return value <= 0 ? 0 - value : value; }
float __disprove_libc_fabsf(float value) { return value <= 0 ? 0 - value : value; }
double __disprove_libc_inf(void) { return 1e308 * 10; }
double __disprove_libc_huge_val(void) { return 1e308 * 10; }
float __disprove_libc_inff(void) { return 1e38f * 10; }
float __disprove_libc_huge_valf(void) { return 1e38f * 10; }
int __disprove_libc_isfinite(double value) { return value - value == 0; }
int __disprove_libc_isnan(double value) { return value != value; }
int __disprove_libc___isnan(double value) { return yes_if(0, value != value); }
int __disprove_libc___isnanf(float value) { return yes_if(0, value != value); }

int __disprove_libc_isinf_sign(double value) {
    return value != value || value - value == 0 ? 0 : value < 0 ? -1 : 1;
}

/* glibc's numbers for NaN, infinite, zero, subnormal and normal. */
static int classify(double value, double least_normal) {
    if (value != value) return 0;
    if (value - value != 0) return 1;
    return value == 0 ? 2 : __disprove_libc_fabs(value) < least_normal ? 3 : 4;
}

int __disprove_libc___fpclassify(double value) { return classify(value, 0x1p-1022); }
int __disprove_libc___fpclassifyf(float value) { return classify(value, 0x1p-126); }
