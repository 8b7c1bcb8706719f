/* Goes before the cases. It is not preprocessed. */
typedef __typeof__(sizeof 0) size_t;
void *malloc(size_t), *calloc(size_t, size_t), *realloc(void *, size_t), free(void *);
void *memcpy(void *, const void *, size_t), *memmove(void *, const void *, size_t), *memset(void *, int, size_t);
void *memchr(const void *, int, size_t);
int memcmp(const void *, const void *, size_t), strcmp(const char *, const char *);
int strncmp(const char *, const char *, size_t);
size_t strlen(const char *), strnlen(const char *, size_t);
char *strcpy(char *, const char *), *strncpy(char *, const char *, size_t), *strcat(char *, const char *);
char *strchr(const char *, int), *strrchr(const char *, int), *strdup(const char *), *strndup(const char *, size_t);
int isalnum(int), isalpha(int), isblank(int), iscntrl(int), isdigit(int), isgraph(int), islower(int), isprint(int);
int ispunct(int), isspace(int), isupper(int), isxdigit(int), tolower(int), toupper(int), abs(int);
long labs(long);
long long llabs(long long);
double fabs(double);
float fabsf(float);
unsigned __disprove_choice(unsigned site, unsigned most);
void __disprove_fail(const char *what);

/* It is 0, but a prover may have to work that out. */
static int zero;
/* Of all the values that a case has seen. */
static unsigned long long digest;

static void see(unsigned long long value) { digest = (digest << 7 | digest >> 57) + value + 1; }

/* NaNs differ in their bits, and compilers in which they give. */
static void see_float(double value) {
    union { double value; unsigned long long bits; } both = {value};
    see(value == value ? both.bits : 1);
}

static void check(int condition) {
    if (!condition) __disprove_fail("check");
}
