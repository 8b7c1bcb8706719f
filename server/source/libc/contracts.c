/* What deduction takes the C library to do, where bodies.c has a loop or nothing. This follows that file in one text.
   Each contract allows at least all that the real function can do, and may ask more of its arguments.
   Deduction knows `span`, `copy_text` and `scramble` by their names, and so runs no loop for them. */

size __disprove_any_size(void);
double __disprove_any_float(void);

static void scramble(void *to, size bytes) {
    for (size i = 0; i < bytes; i++) ((char *)to)[i] = (char)__disprove_any();
}

static size up_to(size most) {
    size any = __disprove_any_size();
    return any < most ? any : most;
}

/* Any call may change it, so deduction takes each read of it for any value. */
static int __disprove_error_number;
int *__disprove_contract___errno_location(void) { return &__disprove_error_number; }

/* Memory. */

int __disprove_contract_memcmp(const void *left, const void *right, size bytes) {
    if (!bytes) return 0;
    return __disprove_readable(left, bytes), __disprove_readable(right, bytes), __disprove_any();
}

void *__disprove_contract_memchr(const void *start, int wanted, size bytes) {
    if (!bytes) return 0;
    __disprove_readable(start, bytes);
    const unsigned char *found = (const unsigned char *)start + up_to(bytes - 1);
    return *found == (unsigned char)wanted && __disprove_any() ? (void *)found : 0;
}

void *__disprove_contract_memrchr(const void *start, int wanted, size bytes) {
    return __disprove_contract_memchr(start, wanted, bytes);
}

void __disprove_contract_bzero(void *to, size bytes) { __disprove_fill(to, 0, bytes); }
void __disprove_contract_explicit_bzero(void *to, size bytes) { __disprove_fill(to, 0, bytes); }

/* Strings. Two that are equal, even but for their case, have one length. */

int __disprove_contract_strncmp(const char *left, const char *right, size most) {
    size one = span(left, most), other = span(right, most);
    int order = __disprove_any();
    return order || one == other ? order : 1;
}

int __disprove_contract_strcmp(const char *left, const char *right) {
    return __disprove_contract_strncmp(left, right, -1);
}

int __disprove_contract_strncasecmp(const char *left, const char *right, size most) {
    return __disprove_contract_strncmp(left, right, most);
}

int __disprove_contract_strcasecmp(const char *left, const char *right) {
    return __disprove_contract_strncmp(left, right, -1);
}

int __disprove_contract_strcoll(const char *left, const char *right) {
    return __disprove_contract_strncmp(left, right, -1);
}

char *__disprove_contract_strchr(const char *text, int wanted) {
    size length = span(text, -1), at = up_to(length);
    if (!(char)wanted) return (char *)text + length;
    return at < length && text[at] == (char)wanted ? (char *)text + at : 0;
}

char *__disprove_contract_strrchr(const char *text, int wanted) { return __disprove_contract_strchr(text, wanted); }

char *__disprove_contract_strstr(const char *text, const char *wanted) {
    size length = span(text, -1), needed = span(wanted, -1);
    return needed <= length && __disprove_any() ? (char *)text + up_to(length - needed) : 0;
}

char *__disprove_contract_strcasestr(const char *text, const char *wanted) {
    return __disprove_contract_strstr(text, wanted);
}

size __disprove_contract_strspn(const char *text, const char *set) { return span(set, -1), up_to(span(text, -1)); }
size __disprove_contract_strcspn(const char *text, const char *set) { return __disprove_contract_strspn(text, set); }

char *__disprove_contract_strpbrk(const char *text, const char *set) {
    size at = __disprove_contract_strspn(text, set);
    return text[at] ? (char *)text + at : 0;
}

char *__disprove_contract_strncpy(char *to, const char *from, size bytes) {
    size length = span(from, bytes);
    require_apart(to, bytes, from, length < bytes ? length + 1 : bytes);
    __disprove_fill(to, 0, bytes);
    return copy_text(to, from, length);
}

char *__disprove_contract_strncat(char *to, const char *from, size most) {
    size kept = span(to, -1), added = span(from, most);
    require_apart(to, kept + added + 1, from, added < most ? added + 1 : added);
    copy_text(to + kept, from, added);
    to[kept + added] = 0;
    return to;
}

char *__disprove_contract_stpcpy(char *to, const char *from) {
    size length = span(from, -1);
    return __disprove_libc_strcpy(to, from) + length;
}

/* Formats. The lowering reads their arguments, and works out the most characters that they can give. */

size __disprove_contract___printed(const char *to, const char *text, size most) {
    __disprove_require(!__disprove_same_object(to, text));
    size length = span(text, most);
    /* No machine has a longer string, and the sum of such lengths does not wrap. */
    return length < 1ull << 56 ? length : (size)(1ull << 56);
}

int __disprove_contract_snprintf(char *to, size room, unsigned long long most) {
    size length = up_to(most < (size)-1 ? (size)most : (size)-1), kept = length < room ? length : room - 1;
    if (room) scramble(to, kept), to[kept] = 0;
    return length < 0x80000000 ? (int)length : -1;
}

int __disprove_contract_sprintf(char *to, unsigned long long most) { return __disprove_contract_snprintf(to, -1, most); }

/* Numbers in strings. */

static unsigned long long any_number(const char *text, char **end, int base) {
    size used = up_to(span(text, -1));
    __disprove_require(!end || base == 0 || (2 <= base && base <= 36));
    if (end) *end = (char *)text + used;
    return (unsigned long long)(unsigned)__disprove_any() << 32 | (unsigned)__disprove_any();
}

long __disprove_contract_strtol(const char *text, char **end, int base) { return (long)any_number(text, end, base); }

unsigned long __disprove_contract_strtoul(const char *text, char **end, int base) {
    return (unsigned long)any_number(text, end, base);
}

long long __disprove_contract_strtoll(const char *text, char **end, int base) {
    return (long long)any_number(text, end, base);
}

unsigned long long __disprove_contract_strtoull(const char *text, char **end, int base) {
    return any_number(text, end, base);
}

double __disprove_contract_strtod(const char *text, char **end) { return any_number(text, end, 0), __disprove_any_float(); }
float __disprove_contract_strtof(const char *text, char **end) { return (float)__disprove_contract_strtod(text, end); }
int __disprove_contract_atoi(const char *text) { return (int)any_number(text, 0, 10); }
long __disprove_contract_atol(const char *text) { return (long)any_number(text, 0, 10); }
long long __disprove_contract_atoll(const char *text) { return (long long)any_number(text, 0, 10); }
double __disprove_contract_atof(const char *text) { return __disprove_contract_strtod(text, 0); }

/* Sorting and searching. The comparison may be called any number of times, on any elements. */

typedef int comparison(const void *, const void *);

static char *any_element(const void *all, size count, size each) {
    __disprove_require(each && count <= (size)-1 / each);
    __disprove_readable(all, count * each);
    return (char *)all + up_to(count - 1) * each;
}

void __disprove_contract_qsort(void *all, size count, size each, comparison *compare) {
    while (count > 1 && __disprove_any()) {
        char *one = any_element(all, count, each), *other = any_element(all, count, each);
        compare(one, other);
        scramble(all, count * each);
    }
}

void *__disprove_contract_bsearch(const void *key, const void *all, size count, size each, comparison *compare) {
    while (count && __disprove_any()) {
        char *element = any_element(all, count, each);
        if (!compare(key, element)) return element;
    }
    return 0;
}

/* Bits. */

static int position(unsigned long long bits, size last) { return __disprove_require(bits != 0), (int)up_to(last); }
int __disprove_contract___builtin_clz(unsigned bits) { return position(bits, 31); }
int __disprove_contract___builtin_ctz(unsigned bits) { return position(bits, 31); }
int __disprove_contract___builtin_clzll(unsigned long long bits) { return position(bits, 63); }
int __disprove_contract___builtin_ctzll(unsigned long long bits) { return position(bits, 63); }
