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
    if (!bytes) return not_null(left), not_null(right), 0;
    return __disprove_readable(left, bytes), __disprove_readable(right, bytes), __disprove_any();
}

void *__disprove_contract_memchr(const void *start, int wanted, size bytes) {
    if (!bytes) return not_null(start), (void *)0;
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

char *__disprove_contract_strtok_r(char *text, const char *set, char **rest) {
    if (!text) text = *rest;
    size length = span(text, -1), start = __disprove_contract_strspn(text, set);
    if (start == length) return *rest = text + length, (char *)0;
    size end = start + 1 + up_to(length - start - 1);
    if (end < length) text[end++] = 0;
    *rest = text + end;
    return text + start;
}

/* Streams. The lowering hands each stream that is not a standard one to the first of these, which deduction knows by
   its name, and the other arguments to the rest. */

void __disprove_contract___stream(void *stream) { (void)stream; }
int __disprove_contract_feof(void) { return __disprove_any(); }
int __disprove_contract_ferror(void) { return __disprove_any(); }
int __disprove_contract_fflush(void) { return __disprove_any(); }
int __disprove_contract_fgetc(void) { return (int)up_to(256) - 1; }
int __disprove_contract_getc(void) { return __disprove_contract_fgetc(); }
int __disprove_contract_getchar(void) { return __disprove_contract_fgetc(); }
int __disprove_contract_fputc(int c) { return __disprove_libc_putchar(c); }
int __disprove_contract_putc(int c) { return __disprove_libc_putchar(c); }
int __disprove_contract_fputs(const char *text) { return __disprove_libc_puts(text); }
void __disprove_contract_perror(const char *text) { if (text) span(text, -1); }

/* A line may hold a zero, also as its first character. An error may come after some of it was stored. */
char *__disprove_contract_fgets(char *to, int room) {
    if (room <= 0) return 0;
    size length = up_to((size)room - 1);
    scramble(to, length);
    if (__disprove_any()) return 0;
    to[length] = 0;
    return to;
}

size __disprove_contract_fread(void *to, size each, size count) {
    not_null(to);
    __disprove_require(!each || count <= (size)-1 / each);
    size whole = up_to(count);
    scramble(to, whole * each + (whole < count && each ? up_to(each - 1) : 0));
    return each ? whole : 0;
}

size __disprove_contract_fwrite(const void *from, size each, size count) {
    __disprove_require(!each || count <= (size)-1 / each);
    if (each && count) __disprove_readable(from, each * count);
    not_null(from);
    return up_to(count);
}

/* `sscanf`. The lowering calls the first, and then one of the others for each conversion. */

int __disprove_contract___scan(const char *text, int count) { return span(text, -1), (int)up_to((size)count + 1) - 1; }

void __disprove_contract___scan_bytes(const char *text, void *to, size bytes, int is_set) {
    __disprove_require(!__disprove_same_object(to, text));
    /* `%3c` may find fewer. */
    if (is_set || __disprove_any()) scramble(to, is_set ? bytes : up_to(bytes));
}

void __disprove_contract___scan_text(const char *text, char *to, size room, int is_set) {
    __disprove_require(!__disprove_same_object(to, text));
    size length = up_to(span(text, room - 1));
    if (is_set) scramble(to, length), to[length] = 0;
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
    not_null(all), __disprove_require(compare != 0);
    while (count > 1 && __disprove_any()) {
        char *one = any_element(all, count, each), *other = any_element(all, count, each);
        compare(one, other);
        scramble(all, count * each);
    }
}

void *__disprove_contract_bsearch(const void *key, const void *all, size count, size each, comparison *compare) {
    not_null(key), not_null(all), __disprove_require(compare != 0);
    while (count && __disprove_any()) {
        char *element = any_element(all, count, each);
        if (!compare(key, element)) return element;
    }
    return 0;
}

/* Numbers. */

int __disprove_contract_rand(void) { return (int)up_to(0x7fffffff); }
long __disprove_contract_random(void) { return __disprove_contract_rand(); }
void __disprove_contract_srand(unsigned seed) { (void)seed; }
double __disprove_contract_fmin(double one, double other) { return one != one || other < one ? other : one; }
double __disprove_contract_fmax(double one, double other) { return one != one || other > one ? other : one; }
float __disprove_contract_fminf(float one, float other) { return one != one || other < one ? other : one; }
float __disprove_contract_fmaxf(float one, float other) { return one != one || other > one ? other : one; }


static int position(unsigned long long bits, size last) { return __disprove_require(bits != 0), (int)up_to(last); }
int __disprove_contract___builtin_clz(unsigned bits) { return position(bits, 31); }
int __disprove_contract___builtin_ctz(unsigned bits) { return position(bits, 31); }
int __disprove_contract___builtin_clzll(unsigned long long bits) { return position(bits, 63); }
int __disprove_contract___builtin_ctzll(unsigned long long bits) { return position(bits, 63); }
